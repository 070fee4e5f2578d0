# SPDX-License-Identifier: GPL-2.0
# rkt-io for Nix. This flake has never been built, nor evaluated against nixpkgs.
{
  description = "Run unmodified Linux programs in an Intel SGX enclave";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-25.05";

  outputs = { self, nixpkgs }:
    let
      system = "x86_64-linux";
      pkgs = nixpkgs.legacyPackages.${system};
      # The compiler of Debian 12, since every warning is an error.
      stdenv = pkgs.gcc12Stdenv;

      unpack = name: archive: folder: pkgs.runCommand "${name}-source" { } ''
        mkdir unpacked
        tar -xf ${archive} -C unpacked --strip-components=1 --wildcards '*/${folder}*'
        mv unpacked/${folder} $out
      '';
      fromDebian = path: sha256: pkgs.fetchurl {
        url = "mirror://debian/pool/main/${path}";
        inherit sha256;
      };

      # The Makefile reads these, and then fetches nothing.
      sources = {
        LINUX_SRC = unpack "linux" pkgs.linux_6_12.src "";
        DPDK_SRC = unpack "dpdk" (fromDebian "d/dpdk/dpdk_22.11.11.orig.tar.xz"
          "27a3bb1f57e02eb68c7c0a6f8bbf9fb74ec198c5aab74ed602da5b71c492a476") "";
        SPDK_SRC = unpack "spdk" (fromDebian "c/ceph/ceph_18.2.7+ds.orig.tar.xz"
          "71c0795fa0d6312ec7b57dee4031559b7e62e086a78e6ae1ad8549e0b351e28f") "src/spdk/";
        MUSL_SRC = unpack "musl" (fromDebian "m/musl/musl_1.2.5.orig.tar.gz"
          "a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4") "";
      };

      # What the rkt-io command runs.
      imageTools = with pkgs; [ cryptsetup e2fsprogs glibc.bin skopeo zstd ];

      # With the libraries of the rkt-io command, and those that write its manuals.
      python = pkgs.python3.withPackages (libraries: with libraries; [
        cryptography pyelftools pyyaml argparse-manpage shtab
      ]);

      common = sources // {
        PYTHON = "${python}/bin/python3";
        nativeBuildInputs = imageTools
          ++ (with pkgs; [ bc bison cpio flex makeWrapper pkg-config python zstd ]);
        buildInputs = with pkgs; [ cryptsetup elfutils libmnl libslirp liburing openssl python ];
        # The Makefile chooses its own, and the enclave cannot have Nix's.
        hardeningDisable = [ "all" ];
      };

      rkt-io = stdenv.mkDerivation (common // {
        pname = "rkt-io";
        version = builtins.head (builtins.match ".*\n__version__ = \"([^\"]+)\"\n.*"
          (builtins.readFile ./tools/rkt_io/__init__.py));
        src = self;
        enableParallelBuilding = true;
        makeFlags = [ "PREFIX=${placeholder "out"}" ];
        postInstall = ''
          wrapProgram $out/bin/rkt-io --suffix PATH : ${pkgs.lib.makeBinPath imageTools}
        '';
        # The enclave's files are measured, and its symbols serve gdb and perf.
        dontStrip = true;
        dontPatchELF = true;
        meta = {
          license = pkgs.lib.licenses.gpl2Only;
          mainProgram = "rkt-io-run";
          platforms = [ system ];
        };
      });
    in
    {
      packages.${system} = { inherit rkt-io; default = rkt-io; };

      devShells.${system}.default = (pkgs.mkShell.override { inherit stdenv; }) (common // {
        packages = with pkgs; [
          fio iperf3 iproute2 mariadb nginx redis sqlite sysbench wrk
          sgx-psw sgx-sdk
        ];
      });

      checks.${system}.default = pkgs.runCommand "rkt-io-check" {
        nativeBuildInputs = [ rkt-io ];
      } ''
        rkt-io image create disk.img --program ${pkgs.pkgsStatic.busybox}/bin/busybox \
          --encrypt --key-file key
        rkt-io-run --sgx emulated --key-file key disk.img busybox uname -r > $out
        grep '^6\.12\.' $out
      '';
    };
}
