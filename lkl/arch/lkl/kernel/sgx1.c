// SPDX-License-Identifier: GPL-2.0
/*
 * The exceptions that only SGX1 has.
 *
 * It records no page fault and no protection fault, so the host could claim one after any
 * instruction, and so run a program's handler or fail a system call. The claim is believed only if
 * the instruction itself does what it may not. Nothing that the host says about it is used.
 *
 * Interrupts are still off, so the code is what the CPU ran: no patch or swap has come between.
 */
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/string.h>
#include <enclave/pages.h>
#include <asm/counter.h>
#include <asm/insn.h>
#include <asm/run.h>
#include <asm/sgx1.h>

#include "accesses.h"
#include "internal.h"
#include "sgx1.h"

#define VECTOR_PROTECTION 13
#define VECTOR_PAGE_FAULT 14

#define FAULT_PRESENT BIT(0)
#define FAULT_WRITE BIT(1)
#define FAULT_USER BIT(2)
#define FAULT_FETCH BIT(4)

/* Returns how many bytes allow that. */
static size_t peek(void *to, unsigned long from, size_t size, unsigned int permissions)
{
	size_t done = 0;

	while (done < size && sgx1_permissions(from + done) & permissions)
		done++;
	memcpy(to, (void *)from, done);
	return done;
}

bool sgx1_emulate_counter(struct pt_regs *regs)
{
	u8 code[3] = {};
	u64 now;

	if (!enclave_is_sgx1())
		return false;
	peek(code, regs->ip, sizeof(code), PAGES_EXECUTE);
	if (!memcmp(code, "\x0f\x31", 2)) {
		regs->ip += 2;
	} else if (!memcmp(code, "\x0f\x01\xf9", 3)) {
		regs->ip += 3;
		regs->cx = vcpu_read(number);
	} else {
		return false;
	}
	now = lkl_steady_cycles();
	regs->ax = lower_32_bits(now);
	regs->dx = upper_32_bits(now);
	return true;
}

static bool protection_fault(struct pt_regs *regs)
{
	regs->vector = VECTOR_PROTECTION;
	regs->error_code = regs->address = 0;
	return true;
}

static bool is_fault(struct pt_regs *regs, unsigned long address, unsigned int needed)
{
	unsigned int permissions = sgx1_permissions(address);

	if (!is_canonical(address))
		return protection_fault(regs);
	/* The vDSO reads this word of the host's, on the program's behalf. */
	if (permissions & needed || address == untrusted_boot.clock)
		return false;
	regs->vector = VECTOR_PAGE_FAULT;
	regs->address = address;
	regs->error_code = FAULT_USER | (permissions ? FAULT_PRESENT : 0) |
			   (needed == PAGES_WRITE ? FAULT_WRITE : 0) |
			   (needed == PAGES_EXECUTE ? FAULT_FETCH : 0);
	return true;
}

static bool find_fault(struct pt_regs *regs)
{
	struct access_registers registers = {
		.general = { regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si,
			     regs->di, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12,
			     regs->r13, regs->r14, regs->r15 },
		.ip = regs->ip,
	};
	struct accesses accesses;
	u8 code[MAX_INSN_SIZE];

	if (is_fault(regs, regs->ip, PAGES_EXECUTE))
		return true;
	asm volatile("rdfsbase %0" : "=r"(registers.fs_base));
	accesses = accesses_of(code, peek(code, regs->ip, sizeof(code), PAGES_EXECUTE), &registers);
	if (accesses.is_forbidden)
		return protection_fault(regs);
	for (struct access *at = accesses.list; at < accesses.list + accesses.count; at++) {
		unsigned long target;

		if (is_fault(regs, at->address, at->writes ? PAGES_WRITE : PAGES_READ))
			return true;
		if (at->holds_target &&
		    peek(&target, at->address, sizeof(target), PAGES_READ) == sizeof(target) &&
		    !is_canonical(target))
			return protection_fault(regs);
	}
	return false;
}

void sgx1_explain_fault(struct pt_regs *regs)
{
	if (find_fault(regs))
		return;
	pr_err("%s[%d]: unconfirmed fault at ip %lx sp %lx\n", current->comm, task_pid_nr(current),
	       regs->ip, regs->sp);
	lkl_fail(
		"the host reports a fault that SGX1 does not record and that the instruction does not explain");
}
