/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_LKL_IRQ_WORK_H
#define _ASM_LKL_IRQ_WORK_H

#define arch_irq_work_has_interrupt() true

#endif
