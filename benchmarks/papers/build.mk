# SPDX-License-Identifier: GPL-2.0
# Builds the root file systems in which reproduce.py runs its servers and clients.

PAPERS := $(B)/papers

$(eval $(call source,SQLITE,sqlite,3.40.1,test/speedtest1.c))
$(eval $(call debian_tree,papers-main,ethtool fio iperf3 iproute2 iputils-ping libmemcached-tools \
	libsqlite3-0 mariadb-client-core mariadb-server-core mawk mcrypt memcached nginx openssl \
	redis-server sysbench wireguard-go wireguard-tools wrk))
$(eval $(call debian_tree,papers-ycsb,openjdk-17-jre-headless))
# The curl and nginx of Debian 12 have no HTTP/3.
$(eval $(call debian_tree,papers-quic,--suite trixie curl nginx))

$(eval $(call debian_tree,papers-thesis,dbench fio libsqlite3-0))
$(eval $(call debian_tree,slim-nginx,nginx))
$(eval $(call debian_tree,slim-redis,redis-server))
$(eval $(call debian_tree,slim-memcached,memcached))

# Not our code, so not our warnings.
$(PAPERS)/speedtest1: $(SQLITE_STAMP)
	@mkdir -p $(@D)
	@echo "  CC      speedtest1"
	@$(CC) -O2 -w $(SQLITE_SRC)/test/speedtest1.c -lsqlite3 -o $@

$(PAPERS)/jars/RedisOverTls.class: $(wildcard benchmarks/papers/ycsb/*)
	@echo "  MAVEN   ycsb"
	@rm -rf $(@D) && mkdir -p $(@D) && cp benchmarks/papers/ycsb/pom.xml $(@D)
	@mvn --batch-mode --quiet --strict-checksums --file $(@D)/pom.xml -DoutputDirectory=$(@D) \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
	@javac --release 17 -Xlint:all,-path,-deprecation -Werror -cp '$(@D)/*' -d $(@D) \
		benchmarks/papers/ycsb/RedisOverTls.java

# $(call papers_root,name,the files for its /opt)
define papers_root
$(PAPERS)/$1.img: benchmarks/papers/roots.py benchmarks/papers/enter.sh $2 \
		$(call debian_stamp,papers-$1)
	@echo "  IMAGE   papers/$1"
	@$$(PAPERS_ENV) $(PYTHON) -m papers.roots $1 benchmarks/papers/enter.sh $(2:%/RedisOverTls.class=%)
endef
PAPERS_ENV = $(TOOLS_ENV) PYTHONPATH=$(CURDIR)/tools:$(CURDIR)/tests:$(CURDIR)/benchmarks

$(eval $(call papers_root,main,benchmarks/papers/tunnel.sh $(PAPERS)/speedtest1 \
	$(B)/benchmarks/programs/datagrams-glibc))
$(eval $(call papers_root,ycsb,$(PAPERS)/jars/RedisOverTls.class))
$(eval $(call papers_root,quic,))
$(eval $(call papers_root,thesis,$(PAPERS)/speedtest1))

$(eval $(call debian_tree,sshd,openssh-server))
TEST_PRODUCTS += $(PAPERS)/main.img $(call debian_stamp,sshd)

.PHONY: papers-main papers-ycsb papers-quic papers-thesis
papers-main: all $(BENCH_PRODUCTS) $(PAPERS)/main.img $(B)/venv/installed
papers-ycsb papers-quic papers-thesis: papers-%: $(PAPERS)/%.img
papers-thesis: $(call debian_stamp,slim-nginx slim-redis slim-memcached mariadb postgres)
