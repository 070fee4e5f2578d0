/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a debug enclave shows the host for --strace, --perf-map, gdb and backtraces. An enclave
 * without the DEBUG attribute never looks at host_boot.debug, and never makes HOST_DEBUG.
 *
 * The host cannot read an encrypted image, so the enclave hands it copies of the files that it
 * needs to name code. Text is padded with NULs, and need not end with one.
 */
#ifndef ABI_DEBUG_H
#define ABI_DEBUG_H

#include <linux/types.h>

/* The first argument of HOST_DEBUG. All but the last come one at a time. */
enum debug_request {
	DEBUG_NEW_FILE = 1, /* returns a number for it, which is the loader's descriptor */
	DEBUG_APPEND, /* (file, size): host_debug.piece goes at its end */
	DEBUG_NEW_CODE, /* host_debug.code has just been mapped */
	DEBUG_FOLDER_REQUEST, /* described in abi/folders.h */
};

#define DEBUG_STRACE 1 /* write system calls to the console */
#define DEBUG_PROFILER 2 /* make DEBUG_NEW_CODE, and join the kernel's frames to the program's */
#define DEBUG_DEBUGGER 4 /* keep the program's code fit for breakpoints, and list it for gdb */

#define DEBUG_SYSCALLS 512
#define DEBUG_ERRORS 134
#define DEBUG_PIECE_SIZE (256 << 10)
#define DEBUG_MAX_MAPPINGS 512
#define DEBUG_STACK_SIZE (256 << 10)
#define DEBUG_KERNEL_FRAMES 64

/* In the order of their DWARF numbers. */
enum debug_register {
	DEBUG_RBP = 6,
	DEBUG_RSP = 7,
	DEBUG_RIP = 16,
	DEBUG_REGISTERS,
};

/* An executable mapping of a file. */
struct debug_mapping {
	__u64 start, end, offset;
	__s64 file; /* negative if the host has no copy */
	char name[224]; /* the end of its path */
};

struct debug_task {
	__u32 pid, tid;
	char name[16];
};

/* The latest thread that died of a fault, or of abort(). */
struct debug_crash {
	__u64 signal; /* 0 until the rest is complete */
	__s64 code;
	__u64 address;
	struct debug_task task;
	__u64 registers[DEBUG_REGISTERS];
	__u64 mapping_count, stack_size;
	struct debug_mapping mappings[DEBUG_MAX_MAPPINGS];
	__u8 stack[DEBUG_STACK_SIZE]; /* from rsp up */
};

struct debug_panic {
	struct debug_task task;
	__u64 frame_count;
	/* The innermost first. Each is the address of some byte of the frame's instruction. */
	__u64 frames[DEBUG_KERNEL_FRAMES];
};

/* host_boot.debug, which may be 0. */
struct host_debug {
	/* The host writes these before the start. */
	__u64 flags;
	__u64 strace_channel; /* an output of enum console_channel */
	__u64 strace_calls[DEBUG_SYSCALLS / 64]; /* the last bit is for all higher numbers too */
	char error_texts[DEBUG_ERRORS][64];
	__u64 folders; /* struct host_folder[FOLDERS_MOST] */
	/* The enclave writes these. */
	struct debug_panic panic;
	struct debug_mapping code;
	struct debug_crash crash;
	__u8 piece[DEBUG_PIECE_SIZE];
};

#endif
