# SPDX-License-Identifier: GPL-2.0-only
"""What the guest's architecture calls things."""

import pytest
from machines import ARM64, Machine, target

MACHINE = target()
ON_ARM64 = MACHINE == ARM64

if ON_ARM64:
    SYSCALL = ["el0_svc", "el0t_64_sync_handler", "el0t_64_sync"]
    USER_FAULT = ["el0_da", "el0t_64_sync_handler", "el0t_64_sync"]
    IRQ_WORK = ["el1_interrupt", "el1h_64_irq_handler", "el1h_64_irq"]
    # How the names of the functions begin that an exception enters, and an interrupt.
    EXCEPTION_ENTRY = ("el1h_64_sync", "el1h_64_irq")
    INTERRUPT_ENTRY = ("el1h_64_irq", "el0t_64_irq")
    # The system call that poll() makes, and where a signal handler and a context return to.
    POLL, SIGRETURN, CONTEXT_START = "ppoll", "__kernel_rt_sigreturn", "__startcontext"
    VDSO_PREFIX, SP = "__kernel_", "sp"
    NUMBERS = {"mmap": 222, "read": 63}
else:
    SYSCALL = ["do_syscall_64", "entry_SYSCALL_64_after_hwframe"]
    USER_FAULT = ["exc_page_fault", "asm_exc_page_fault"]
    IRQ_WORK = ["sysvec_irq_work", "asm_sysvec_irq_work"]
    EXCEPTION_ENTRY = ("asm_", "end_repeat_nmi")
    INTERRUPT_ENTRY = ("asm_sysvec", "asm_common")
    POLL, SIGRETURN, CONTEXT_START = "poll", "__restore_rt", "__start_context"
    VDSO_PREFIX, SP = "__vdso_", "rsp"
    NUMBERS = {"mmap": 9, "read": 0}


def system_call(name: str) -> str:
    """The kernel's function for it."""
    return f"__{'arm64' if ON_ARM64 else 'x64'}_sys_{name}"


def only_on(machine: Machine, reason: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(MACHINE != machine, reason=reason)


NO_NMIS = "the test module's NMIs, and its stand-in for a PMU, need an APIC"
needs_nmis = pytest.mark.skipif(ON_ARM64, reason=NO_NMIS)
needs_watchpoints = pytest.mark.skipif(ON_ARM64, reason="arm64 gives modules no watchpoints")
