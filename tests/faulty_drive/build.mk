# SPDX-License-Identifier: GPL-2.0
# An rkt-io-run whose software drive can forget or fail, and the long form of the test that uses it.

$(B)/tests/faulty_drive/drive.o: tests/faulty_drive/drive.c
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(TEST_CFLAGS) -fPIE -MMD -MP -c $< -o $@

# One folder up, from where it finds $(LIB) as rkt-io-run does.
$(B)/tests/faulty-drive-run: $(B)/tests/faulty_drive/drive.o $(LOADER_OBJS) $(B)/src/loader/version.o
	@echo "  LD      $(@:$(B)/%=%)"
	@$(CC) -pie -pthread -Wl,--wrap=image_queue_create,--wrap=image_queue_submit,--wrap=fdatasync \
		$^ $(LOADER_LIBS) -o $@

-include $(B)/tests/faulty_drive/drive.d

TEST_PRODUCTS += $(B)/tests/faulty-drive-run

.PHONY: check-kills
check-kills: setup
	@RKT_IO_KILLS=200 $(MAKE) test TESTS=tests/test_durability.py
