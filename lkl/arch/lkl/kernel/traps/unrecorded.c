// SPDX-License-Identifier: GPL-2.0
/*
 * The faults that the processor does not record for an enclave: stack faults, and on SGX1 also page
 * faults and protection faults.
 *
 * The host could claim one after any instruction, and so run a program's handler or fail a system
 * call. The claim is believed only if the instruction itself does what it may not. Nothing that the
 * host says about it is used.
 *
 * Interrupts are still off, so the code is what the CPU ran: no patch or swap has come between.
 */
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <enclave/pages.h>
#include <asm/insn.h>
#include <asm/run.h>
#include <asm/sgx1.h>

#include "../internal.h"
#include "registers.h"
#include "sgx1.h"
#include "unrecorded.h"

#define VECTOR_STACK 12
#define VECTOR_PROTECTION 13
#define VECTOR_PAGE_FAULT 14

#define FAULT_PRESENT BIT(0)
#define FAULT_WRITE BIT(1)
#define FAULT_USER BIT(2)
#define FAULT_FETCH BIT(4)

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

static struct accesses decode(const struct pt_regs *regs, const u8 *code, size_t size)
{
	struct access_registers registers = access_registers_of(regs);

	return accesses_of(code, size, &registers);
}

static bool find_sgx1_fault(struct pt_regs *regs)
{
	struct accesses accesses;
	u8 code[MAX_INSN_SIZE];

	if (is_fault(regs, regs->ip, PAGES_EXECUTE))
		return true;
	accesses = decode(regs, code, sgx1_peek(code, regs->ip, sizeof(code), PAGES_EXECUTE));
	if (accesses.is_forbidden)
		return protection_fault(regs);
	for (struct access *at = accesses.list; at < accesses.list + accesses.count; at++) {
		unsigned long target;

		if (is_fault(regs, at->address, at->writes ? PAGES_WRITE : PAGES_READ))
			return true;
		if (at->holds_target &&
		    sgx1_peek(&target, at->address, sizeof(target), PAGES_READ) == sizeof(target) &&
		    !is_canonical(target))
			return protection_fault(regs);
	}
	return false;
}

/* A bad pointer gives a stack fault wherever the compiler happens to keep it in rbp. */
static bool find_stack_fault(struct pt_regs *regs)
{
	const u8 __user *from = (const u8 __user *)regs->ip;
	struct accesses accesses;
	u8 code[MAX_INSN_SIZE];
	size_t size = 0;

	while (size < sizeof(code) && !copy_from_user_nofault(code + size, from + size, 1))
		size++;
	accesses = decode(regs, code, size);
	for (struct access *at = accesses.list; at < accesses.list + accesses.count; at++) {
		if (!is_canonical(at->address)) {
			regs->vector = VECTOR_STACK;
			regs->error_code = regs->address = 0;
			return true;
		}
	}
	return false;
}

void lkl_explain_fault(struct pt_regs *regs)
{
	if (enclave_is_sgx1() ? find_sgx1_fault(regs) : find_stack_fault(regs))
		return;
	if (!enclave_is_sgx1())
		host_abort(ABORT_FALSE_FAULT, 0);
	pr_err("%s[%d]: unconfirmed fault at ip %lx sp %lx\n", current->comm, task_pid_nr(current),
	       regs->ip, regs->sp);
	lkl_fail(
		"the host reports a fault that SGX1 does not record and that the instruction does not explain");
}
