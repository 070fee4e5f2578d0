# SPDX-License-Identifier: GPL-2.0
# The program behind `rkt-io image create --integrity`, in a root image with its libraries.

FORMATTER_B := $(B)/tools/integrity

$(FORMATTER_B)/format: tools/integrity/format.c tools/integrity/build.mk
	@mkdir -p $(@D)
	@echo "  CC      integrity/format"
	@$(CC) $(INIT_CFLAGS) -pie -s $< -lcryptsetup -o $@

$(LIB)/format-integrity.img: $(FORMATTER_B)/format
	@echo "  MKE2FS  $(@F)"
	@rm -rf $@ $<.root && install -d $(addprefix $<.root/,dev proc run sys tmp)
	@cp $< $<.root && cp --parents $$(ldd $< | grep -o '/[^ ]*') $<.root
	@install -D -m 644 /dev/null $@
	@PATH="$$PATH:/usr/sbin:/sbin" mke2fs -q -F -t ext4 -b 4096 -N 64 -O none,extent,filetype \
		-d $<.root $@ $$(($$(du -sk --apparent-size $<.root | cut -f1) + 512))K

PRODUCTS += $(LIB)/format-integrity.img
