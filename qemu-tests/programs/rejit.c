// SPDX-License-Identifier: GPL-2.0-only
/*
 * Generates 20 functions, one after the other at one address, and each calls getppid() once.
 * Usage: rejit dump, which logs them in a jitdump file; or rejit late-map, which writes
 * a perf map of the last one, and only at its end.
 */
#include "scene.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

static const unsigned char function[] = CALLING_CODE;

struct head {
	uint32_t type, size;
	uint64_t time;
};

static struct head head(uint32_t type, uint32_t size)
{
	return (struct head) { type, size, now(CLOCK_MONOTONIC) };
}

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), ELF_MACHINE, 0, getpid() };
	char name[32];
	FILE *dump;

	snprintf(name, sizeof(name), "/tmp/jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	fwrite(header, sizeof(header), 1, dump);
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	return dump;
}

static void log_function(FILE *dump, uint64_t code, int number)
{
	struct {
		struct head head;
		uint64_t code, count, address;
		uint32_t line, column;
		char file[8];
	} lines = { head(2, sizeof(lines)), code, 1, code, number + 1, 0, "made.js" };
	struct {
		struct head head;
		uint64_t ids, mapping, code, size, index;
		char name[24];
	} load = { head(0, sizeof(load)), 0, code, code, sizeof(function), number, "" };

	snprintf(load.name, sizeof(load.name), "made_%d", number);
	fwrite(&lines, sizeof(lines), 1, dump);
	fwrite(&load, sizeof(load), 1, dump);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *dump = argc > 1 && !strcmp(argv[1], "dump") ? open_dump() : NULL;
	char name[32];

	for (int number = 0; number < 20; number++) {
		write_code(code, function, sizeof(function));
		if (dump)
			log_function(dump, (uintptr_t)code, number);
		((void (*)(pid_t (*)(void)))code)(getppid);
	}
	if (dump)
		return 0;
	/* By then the client has looked for the map. */
	sleep(1);
	snprintf(name, sizeof(name), "/tmp/perf-%d.map", getpid());
	return fprintf(fopen(name, "w"), "%p %zx made_last\n", code, sizeof(function)) < 0;
}
