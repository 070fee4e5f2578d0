# SPDX-License-Identifier: GPL-2.0
# An rkt-io-run whose disk can forget or fail, and the long form of the test that uses it.

$(eval $(call wrapped_loader,faulty-drive-run,$(wildcard tests/lkl/block/faulty_drive/*.[ch]), \
	fdatasync image_open image_queue_create image_queue_submit io_uring_enter \
	io_uring_queue_init_params))

KILL_TESTS := tests/software/test_postgres_kills.py $(addprefix tests/lkl/block/,test_durability.py \
	fresh/tidying.py fresh/test_loads.py)

.PHONY: check-kills
check-kills: setup
	@RKT_IO_KILLS=1000 $(MAKE) test TESTS="--numprocesses 2 $(KILL_TESTS) $(TESTS)"
	@RKT_IO_SEEDS=200 $(B)/tests/unit/lkl/drivers/block/fresh/crash_test
