# SPDX-License-Identifier: GPL-2.0
# The trees of Debian's packages that the tests in this folder run, and what is built for them.

$(eval $(call debian_tree,tools,curl e2fsprogs mcrypt ncurses-base openssl procps sqlite3))
$(eval $(call debian_tree,servers,memcached nginx redis-server))
$(eval $(call debian_tree,mariadb,mariadb-client-core mariadb-server-core mawk))
$(eval $(call debian_tree,clients,libmemcached-tools sysbench))
$(eval $(call debian_tree,python,python3 python3-lmdb python3-pymongo))
$(eval $(call debian_tree,node,nodejs))
$(eval $(call debian_tree,java,openjdk-17-jre-headless))
$(eval $(call debian_tree,gcc,gcc libc6-dev make))
$(eval $(call debian_tree,postgres,diffutils postgresql-15))
$(eval $(call debian_tree,topology,hwloc-nox numactl util-linux))
$(eval $(call debian_tree,go,golang-1.19-go))
TEST_PRODUCTS += $(call debian_stamp,tools servers mariadb clients python node java gcc postgres)
TEST_PRODUCTS += $(call debian_stamp,topology)
# Its test makes it, so that no other needs micromamba.
$(eval $(call conda_prefix,mongodb,8))

GO_ROOT := $(B)/debian/go/usr/lib/go-1.19
TEST_PRODUCTS += $(B)/tests/software/go-server $(B)/tests/software/go-family

$(B)/tests/software/go-%: tests/software/programs/%.go $(call debian_stamp,go)
	@echo "  GO      $(@:$(B)/%=%)"
	@env -i GOROOT=$(GO_ROOT) GOCACHE=$(@D)/go-cache GOPATH=$(@D)/go-path CGO_ENABLED=0 \
		$(GO_ROOT)/bin/go build -o $@ $<
	@touch $@

$(eval $(call source,POSTGRES,postgres,15,src/test/regress/regress.c))

# The suite's functions in C. Not our code, so not our warnings.
$(B)/tests/software/regress.so: $(POSTGRES_STAMP)
	@mkdir -p $(@D)
	@echo "  CC      $(@:$(B)/%=%)"
	@$(CC) -O2 -w -shared -fPIC -fwrapv -fno-strict-aliasing -D_GNU_SOURCE \
		-I$(POSTGRES_SRC)/debian/usr/include/postgresql/15/server \
		$(POSTGRES_SRC)/src/test/regress/regress.c -o $@
