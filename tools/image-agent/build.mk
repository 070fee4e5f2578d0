# SPDX-License-Identifier: GPL-2.0
# The agent of `rkt-io image`, in a root image of its own.

AGENT_B := $(B)/tools/image-agent
AGENT_SRCS := $(sort $(wildcard tools/image-agent/*.c)) \
	$(addprefix src/enclave/init/disks/,device_mapper.c fresh.c)

$(AGENT_B)/agent: $(AGENT_SRCS) tools/image-agent/agent.h tools/image-agent/build.mk $(MUSL_LIBC) \
		$(wildcard src/enclave/init/*.h src/enclave/init/disks/*.h)
	@mkdir -p $(@D)
	@echo "  CC      image-agent"
	@$(MUSL_CC) $(INIT_CFLAGS) -static-pie -s $(AGENT_SRCS) -o $@

$(LIB)/image-agent.img: $(AGENT_B)/agent
	@echo "  MKE2FS  $(@F)"
	@rm -rf $@ $(AGENT_B)/root && install -d $(addprefix $(AGENT_B)/root/,dev disk proc run sys tmp)
	@install -m 755 $< $(AGENT_B)/root && install -D -m 644 /dev/null $@
	@PATH="$$PATH:/usr/sbin:/sbin" mke2fs -q -F -t ext4 -b 4096 -N 32 \
		-O none,extent,filetype,ext_attr -d $(AGENT_B)/root $@ 256K

PRODUCTS += $(LIB)/image-agent.img
