// SPDX-License-Identifier: GPL-2.0
/* What debuggers and strace need: registers, breakpoints and single steps. */
#include <elf.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "programs/cases.h"

#define BREAKPOINT 0xcc
#define XSAVE_XCR0 464
#define XSAVE_YMM 576

/* Each returns through a `syscall` whose window is of another shape. */
__asm__(".text\n"
	".p2align 6\n"
	".fill 64, 1, 0x90\n"
	"window_before: mov $39, %eax\n"
	"call_of_before: syscall\n"
	"end_of_before: ret\n"
	".fill 64, 1, 0x90\n"
	"window_after: push $39; pop %rax\n"
	"call_of_after: syscall\n"
	"end_of_after: cmp $-4096, %rax; ret\n"
	".fill 64, 1, 0x90\n");

/* One of each kind of instruction that a step must treat in its own way. */
__asm__(".text\n"
	"obstacles: push %rbx\n"
	"	mov $3, %ecx\n"
	"1:	loop 1b\n"
	"	xor %eax, %eax\n"
	"	jz 2f\n"
	"	ud2\n"
	"2:	jnz 3f\n"
	"	{disp32} jz 4f\n"
	"3:	ud2\n"
	"4:	mov word(%rip), %rsi\n"
	"	lea word(%rip), %rdi\n"
	"	addq $5, word(%rip)\n"
	"	add word(%rip), %r14\n"
	"	sub word(%rip), %r14\n"
	"	movq word(%rip), %xmm6\n"
	"	vpaddq word(%rip), %xmm6, %xmm7\n"
	"	vpshufb word(%rip), %xmm7, %xmm6\n"
	"	sub %rdi, %rdi\n"
	"	call 5f\n"
	"	lea 5f(%rip), %r11\n"
	"	call *%r11\n"
	"	mov %r11, pointer(%rip)\n"
	"	call *pointer(%rip)\n"
	"	push %rax\n"
	"	call 6f\n"
	"	lea 7f(%rip), %rax\n"
	"	mov %rax, -8(%rsp)\n"
	"	jmp *-8(%rsp)\n"
	"5:	ret\n"
	"6:	ret $8\n"
	"7:	xor %eax, %eax\n"
	"	cpuid\n"
	"	call window_before\n"
	"	call window_after\n"
	"	movq %xmm7, %rax\n"
	"	add %rsi, %rax\n"
	"	pop %rbx\n"
	"	{disp32} jmp end_of_obstacles\n"
	"end_of_obstacles: ret\n"
	".data\n"
	"word: .quad 100, 0\n"
	"pointer: .quad 0\n"
	".text\n");

#define CODE __attribute__((visibility("hidden")))
CODE long window_before(void), window_after(void), obstacles(void);
CODE extern char call_of_before[], end_of_before[], call_of_after[], end_of_after[],
	end_of_obstacles[];

static pid_t child;

static int await_stop(void)
{
	int status;

	CHECK_EQ(waitpid(child, &status, __WALL), child);
	CHECK(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

static int resume(int request)
{
	CHECK_EQ(ptrace(request, child, 0, 0), 0);
	return await_stop();
}

static void be_traced(void)
{
	CHECK_EQ(ptrace(PTRACE_TRACEME, 0, 0, 0), 0);
	kill(getpid(), SIGSTOP);
}

static int finish(void)
{
	CHECK_EQ(ptrace(PTRACE_DETACH, child, 0, 0), 0);
	return reap(child);
}

static struct user_regs_struct registers(void)
{
	struct user_regs_struct regs;

	CHECK_EQ(ptrace(PTRACE_GETREGS, child, 0, &regs), 0);
	return regs;
}

static void set_registers(struct user_regs_struct regs)
{
	CHECK_EQ(ptrace(PTRACE_SETREGS, child, 0, &regs), 0);
}

/* As gdb does it. Returns the byte that was there. */
static uint8_t exchange(void *address, uint8_t byte)
{
	char path[64];
	uint8_t old;
	int fd;

	sprintf(path, "/proc/%d/mem", child);
	fd = open(path, O_RDWR);
	CHECK_EQ(pread(fd, &old, 1, (off_t)address), 1);
	CHECK_EQ(pwrite(fd, &byte, 1, (off_t)address), 1);
	close(fd);
	return old;
}

static void run_to(void *address)
{
	uint8_t old = exchange(address, BREAKPOINT);
	struct user_regs_struct regs;

	CHECK_EQ(resume(PTRACE_CONT), SIGTRAP);
	regs = registers();
	CHECK_EQ(--regs.rip, (unsigned long)address);
	set_registers(regs);
	CHECK_EQ(exchange(address, old), BREAKPOINT);
}

static void patch_both(void)
{
	for (int i = 0; i < 3; i++)
		CHECK_EQ(window_before(), window_after());
}

CASE(system_calls_show_the_programs_own_addresses)
{
	struct user_regs_struct regs;

	patch_both();
	FORK(child) {
		be_traced();
		_exit(window_before() + window_after());
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	for (char **end = (char *[]){ end_of_before, end_of_after, NULL }; *end; end++) {
		do
			CHECK_EQ(resume(PTRACE_SYSCALL), SIGTRAP);
		while (regs = registers(), regs.rip != (unsigned long)*end);
		printf("%d %d %x %x\n", (int)regs.orig_rax, (int)regs.rax, (int)regs.cs,
		       (int)regs.ss);
		CHECK_EQ(resume(PTRACE_SYSCALL), SIGTRAP);
		CHECK_EQ(registers().rip, (unsigned long)*end);
		CHECK_EQ(ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, regs.rax), 0), child);
		CHECK_EQ(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rax), 21), 0);
	}
	SHOW(finish());
}

CASE(bad_requests)
{
	FORK(child)
		be_traced();
	CHECK_EQ(await_stop(), SIGSTOP);
	CHECK_EQ(registers().fs_base, (unsigned long)pthread_self());
	SHOW(ptrace(PTRACE_PEEKUSER, child, 3, 0));
	SHOW(ptrace(PTRACE_PEEKUSER, child, 4096, 0));
	SHOW(ptrace(PTRACE_PEEKUSER, child, offsetof(struct user, u_debugreg[7]), 0));
	SHOW(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, u_debugreg[7]), 0));
	SHOW(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.cs), 0));
	SHOW(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.fs_base), -4096l));
	SHOW(ptrace(PTRACE_GETREGS, child, 0, 8));
	SHOW(ptrace(PTRACE_POKETEXT, child, 8, 0));
	SHOW(finish());
}

CASE(vector_registers)
{
	static uint8_t xsave[16384];
	struct iovec all = { xsave, sizeof(xsave) };
	struct user_fpregs_struct legacy;

	FORK(child) {
		long low, high;

		be_traced();
		__asm__ volatile("mov $7, %%eax; movq %%rax, %%xmm3; fld1; int3; fstp %%st;"
				 "vpbroadcastq %%xmm3, %%ymm4; int3;"
				 "movq %%xmm3, %0; vextractf128 $1, %%ymm4, %%xmm4; movq %%xmm4, %1"
				 : "=r"(low), "=r"(high)
				 :
				 : "rax", "xmm3", "xmm4");
		_exit(10 * low + high);
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	CHECK_EQ(ptrace(PTRACE_GETFPREGS, child, 0, &legacy), 0);
	printf("%x %x\n", legacy.cwd, legacy.mxcsr);
	CHECK_EQ(resume(PTRACE_CONT), SIGTRAP);
	CHECK_EQ(ptrace(PTRACE_GETFPREGS, child, 0, &legacy), 0);
	printf("%x %x %u\n", legacy.ftw, legacy.st_space[1], legacy.xmm_space[3 * 4]);
	legacy.xmm_space[3 * 4] = 8;
	CHECK_EQ(ptrace(PTRACE_SETFPREGS, child, 0, &legacy), 0);
	legacy.mxcsr = ~0u;
	SHOW(ptrace(PTRACE_SETFPREGS, child, 0, &legacy));

	CHECK_EQ(resume(PTRACE_CONT), SIGTRAP);
	CHECK_EQ(ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &all), 0);
	printf("%x %u\n", xsave[XSAVE_XCR0] & 7, xsave[XSAVE_YMM + 4 * 16]);
	xsave[XSAVE_YMM + 4 * 16] = 3;
	CHECK_EQ(ptrace(PTRACE_SETREGSET, child, NT_X86_XSTATE, &all), 0);
	SHOW(finish());
}

/* The tracer shares those pages, and keeps calling them. */
CASE(breakpoints_in_and_around_patches)
{
	void *places[] = { window_before, call_of_before, end_of_before,
			   window_after,  call_of_after,  end_of_after };

	patch_both();
	FORK(child) {
		for (size_t i = 0; i <= COUNT(places); i++) {
			patch_both();
			if (!i)
				be_traced();
		}
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	for (size_t i = 0; i < COUNT(places); i++) {
		uint8_t old = exchange(places[i], BREAKPOINT);

		printf("%02x\n", old);
		patch_both();
		exchange(places[i], old);
		run_to(places[i]);
		CHECK_EQ(resume(PTRACE_SINGLESTEP), SIGTRAP);
		run_to(places[i]);
	}
	SHOW(finish());
}

HELPER(calls_both)
{
	patch_both();
}

HELPER(dies_with_a_breakpoint)
{
	int fd = open("/proc/self/mem", O_RDWR);

	CHECK_EQ(pwrite(fd, &(uint8_t){ BREAKPOINT }, 1, (off_t)window_before), 1);
	window_before();
}

CASE(the_next_run_has_no_breakpoint)
{
	SHOW(reap(spawn("dies_with_a_breakpoint")));
	SHOW(reap(spawn("calls_both")));
}

CASE(forced_stores_leave_the_protection)
{
	char *page = map(PAGE, PROT_READ), byte;
	int fd = open("/proc/self/mem", O_RDWR), zero = open("/dev/zero", O_RDONLY);
	char *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open(self, O_RDONLY), 0);

	SHOW(pwrite(fd, "x", 1, (off_t)page));
	SHOW(*page);
	SHOW(read(zero, page, 1));
	SHOW(pwrite(fd, "x", 1, (off_t)shared));
	SHOW(pread(fd, &byte, 1, getauxval(AT_SYSINFO_EHDR) + 1));
	SHOW(byte);
	CHECK(strstr(read_text("/proc/self/maps"), "[vdso]"));
}

CASE(single_steps)
{
	unsigned long top;

	patch_both();
	FORK(child) {
		be_traced();
		_exit(obstacles());
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	run_to(obstacles);
	top = registers().rsp;
	for (int left = 100; registers().rip != (unsigned long)end_of_obstacles; left--) {
		CHECK(left);
		CHECK_EQ(resume(PTRACE_SINGLESTEP), SIGTRAP);
		printf("%ld,%ld ", (long)registers().rip - (long)obstacles,
		       (long)(top - registers().rsp));
	}
	SHOW(finish());
}

static void leave(int number, siginfo_t *info UNUSED, void *context UNUSED)
{
	_exit(number);
}

CASE(a_step_that_faults_leads_into_the_handler)
{
	unsigned long faulting;

	FORK(child) {
		handle(SIGSEGV, leave, 0);
		be_traced();
		__asm__ volatile("int3; movb $0, obstacles(%rip)");
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	CHECK_EQ(resume(PTRACE_CONT), SIGTRAP);
	faulting = registers().rip;
	SHOW(resume(PTRACE_SINGLESTEP));
	CHECK_EQ(registers().rip, faulting);
	CHECK_EQ(ptrace(PTRACE_SINGLESTEP, child, 0, SIGSEGV), 0);
	SHOW(await_stop());
	CHECK_EQ(registers().rip, (unsigned long)leave);
	SHOW(finish());
}

/* Through the C library, with its string functions and its vDSO. */
CASE(many_steps_change_no_result)
{
	int status, steps = 0;

	FORK(child) {
		char text[64];

		be_traced();
		sprintf(text, "%.3f %d", 22.0 / 7, now(CLOCK_MONOTONIC) > 0);
		_exit(strcmp(text, "3.143 1"));
	}
	CHECK_EQ(await_stop(), SIGSTOP);
	do {
		CHECK_EQ(ptrace(PTRACE_SINGLESTEP, child, 0, 0), 0);
		CHECK_EQ(waitpid(child, &status, 0), child);
		steps++;
	} while (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	SHOW(status);
	CHECK(steps > 500);
}
