# SPDX-License-Identifier: GPL-2.0
# The patched SPDK, the enclave's view of PCI and the software controller, in one host program.

DISK_RIG := $(B)/tests/unit/spdk
DISK_RIG_SRCS := tests/unit/spdk/rig.c src/enclave/pci.c $(addprefix src/host/,limits.c report.c thread.c) \
	src/loader/wake.c $(addprefix src/loader/devices/,bus.c process.c worker.c) \
	$(wildcard src/loader/devices/nvme/*.c src/loader/devices/image/*.c)
DISK_RIG_OBJS := $(DISK_RIG_SRCS:%.c=$(DISK_RIG)/rig/%.o)
DISK_RIG_TESTS := $(filter $(DISK_RIG)/%,$(UNIT_TESTS))

$(DISK_RIG_OBJS): $(DISK_RIG)/rig/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC      $(@:$(B)/%=%)"
	@$(CC) $(TEST_CFLAGS) -I. $(SANITIZERS) -MMD -MP -MT $@ -c $< -o $@

$(eval $(call spdk_object,$(DISK_RIG)/driver,-std=gnu11 -O1 -g1 -Isrc -fno-strict-aliasing \
	$(SANITIZERS) --param asan-globals=0 $(COVERAGE)))

$(DISK_RIG_TESTS): $(DISK_RIG_OBJS) $(DISK_RIG)/driver/spdk.o $(B)/tests/fuzz/coverage.o
$(DISK_RIG_TESTS): TEST_LIBS += -luring $(COVERAGE_LIBS)
$(DISK_RIG)/disk_test: TEST_LIBS += $(addprefix -Xlinker --wrap=,fdatasync pwritev2 \
	fallocate io_uring_queue_init)

-include $(DISK_RIG_OBJS:.o=.d)
