# SPDX-License-Identifier: GPL-2.0
# The trees of Debian's packages that the tests in this folder run, and a server in Go.

$(eval $(call debian_tree,tools,curl e2fsprogs mcrypt ncurses-base openssl procps sqlite3))
$(eval $(call debian_tree,servers,memcached nginx redis-server))
$(eval $(call debian_tree,mariadb,mariadb-client-core mariadb-server-core mawk))
$(eval $(call debian_tree,clients,libmemcached-tools sysbench))
$(eval $(call debian_tree,python,python3))
$(eval $(call debian_tree,node,nodejs))
$(eval $(call debian_tree,java,openjdk-17-jre-headless))
$(eval $(call debian_tree,gcc,gcc libc6-dev make))
$(eval $(call debian_tree,go,golang-1.19-go))
TEST_PRODUCTS += $(call debian_stamp,tools servers mariadb clients python node java gcc)

GO_ROOT := $(B)/debian/go/usr/lib/go-1.19
TEST_PRODUCTS += $(B)/tests/software/go-server

$(B)/tests/software/go-server: tests/software/programs/server.go $(call debian_stamp,go)
	@echo "  GO      $(@:$(B)/%=%)"
	@env -i GOROOT=$(GO_ROOT) GOCACHE=$(@D)/go-cache GOPATH=$(@D)/go-path CGO_ENABLED=0 \
		$(GO_ROOT)/bin/go build -o $@ $<
	@touch $@
