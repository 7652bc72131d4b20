// SPDX-License-Identifier: GPL-2.0-only
/* Loads a BPF program that is named after the mode, and runs it for COUNT milliseconds. */
#include "scene.h"

#include <linux/bpf.h>

#define LENGTH 2000

static long count;

INLINE long bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	long result = system_call(SYS_bpf, command, (long)attributes, sizeof(*attributes));

	if (result < 0)
		errx(1, "bpf: %s", strerror(-result));
	return result;
}

INLINE void load_and_run(const char *name)
{
	static struct bpf_insn code[LENGTH];
	static union bpf_attr load, run;
	static char packet[64];
	long end;

	/* An emulator would drop cheaper work, and leave all the time to the kernel's loop. */
	code[0] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV };
	for (int i = 1; i < LENGTH; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_DIV, .imm = i };
	code[LENGTH - 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };

	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (long)code;
	load.insn_cnt = LENGTH;
	load.license = (long)"GPL";
	strcpy(load.prog_name, name);

	run.test.prog_fd = bpf(BPF_PROG_LOAD, &load);
	run.test.data_in = (long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	for (end = now(CLOCK_THREAD_CPUTIME_ID) + count * MILLISECOND;
	     now(CLOCK_THREAD_CPUTIME_ID) < end;)
		bpf(BPF_PROG_TEST_RUN, &run);
}

static FRAME void red(void)
{
	load_and_run("red");
}

static FRAME void blue(void)
{
	load_and_run("blue");
}

MODES({ "blue", blue }, { "red", red })
