// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/python.h"
#include "unwind/recall.h"

/* So much of a line table is compared each time, to tell a new code object from a freed one. */
#define COMPARED_LINES	256

#define CODE_UNIT	2
#define NO_HASH		(~0ULL)
/* From 3.14, the low bits of a reference say how it is counted. */
#define TAG_BITS	3ULL

#define STRING_WIDTH(state)	((state) >> 2 & 7)
#define STRING_COMPACT		0x20
#define STRING_ASCII		0x40

#define MET_BITS	3

/* @frame is that of its first unit, or 0 if its frames are left out. */
struct met_code {
	__u64 address;
	__u64 frame;
	__u32 units;
};

/**
 * struct reader - one reading. What a thread's frames refer to lasts as long as it does.
 * @walk: the task
 * @at: the offsets
 * @code_type: has been found to be the type of code objects
 * @file: the last name of a file
 * @file_sum: its checksum
 * @met: recent code objects
 */
struct reader {
	struct cct_runtime_walk *walk;
	const struct cctrace_python *at;
	__u64 code_type;
	__u64 file;
	__u64 file_sum;
	struct met_code met[1 << MET_BITS];
};

struct code {
	__u64 name;
	__u64 file;
	__u64 lines;
	__u32 first_line;
	__u32 units;
};

/* The contents of a str or a bytes object, cut to a limit. */
struct text {
	__u64 address;
	__u32 size;
	__u8 width;
};

static struct text string_at(struct reader *reader, __u64 string)
{
	const struct cctrace_python *at = reader->at;
	struct cct_runtime_walk *walk = reader->walk;
	const __u32 state = cct_peek_part(walk, string + at->string_state);
	const __u64 size = cct_peek(walk, string + at->length) * STRING_WIDTH(state);
	struct text text = {
		string + (state & STRING_ASCII ? at->ascii_text : at->other_text),
		size < CCTRACE_LIMIT_CODE_NAME ? size : CCTRACE_LIMIT_CODE_NAME,
		STRING_WIDTH(state),
	};

	cct_expect(walk, text.width == 1 || text.width == 2 || text.width == 4);
	/* As for a subclass of str. */
	if (!(state & STRING_COMPACT))
		text.address = cct_peek(walk, string + at->other_text);
	return text;
}

static struct text bytes_at(struct reader *reader, __u64 bytes, __u32 limit)
{
	const __u64 size = cct_peek(reader->walk, bytes + reader->at->length);

	return (struct text) { bytes + reader->at->bytes_text, size < limit ? size : limit, 1 };
}

/* Pads it with zeroes to whole words, and returns their end. */
static __u64 *copy_text(struct reader *reader, struct text text, __u64 *to)
{
	const __u32 words = (text.size + 7) / 8;

	cct_peek_words(reader->walk, text.address, to, words);
	if (text.size % 8)
		to[words - 1] &= (1ULL << text.size % 8 * 8) - 1;
	return to + words;
}

/* Most names have been hashed by the interpreter. */
static __always_inline __u64 sum_of_string(struct reader *reader, __u64 string)
{
	const __u64 hash = cct_peek(reader->walk, string + reader->at->string_hash);
	struct text text;

	if (hash != NO_HASH)
		return hash;
	text = string_at(reader, string);
	return cct_sum_memory(reader->walk, text.width, text.address, text.size);
}

/* A frame follows from the contents alone, so all processes agree on it. */
static noinline __u64 announce(struct reader *reader, const struct code *code, __u64 sighting)
{
	const struct text name = string_at(reader, code->name), file = string_at(reader, code->file);
	const struct text lines = bytes_at(reader, code->lines, CCTRACE_LIMIT_LINE_TABLE);
	struct cct_runtime_walk *walk = reader->walk;
	struct cct_code_buffer *buffer = walk->buffer;
	__u64 *end, digest;
	__u32 words;

	walk->bytes -= name.size + file.size + lines.size;
	if (walk->bytes < 0)
		cct_fail(walk, CCTRACE_ENDING_DEPTH_LIMIT);
	end = copy_text(reader, name, buffer->body);
	end = copy_text(reader, file, end);
	words = copy_text(reader, lines, end) - buffer->body;
	if (cct_has_failed(walk))
		return 0;

	digest = cct_digest_word(code->first_line, code->units);
	digest = cct_digest_word(digest, (__u64)name.size << 32 | name.width << 8 | file.width);
	digest = cct_digest(digest, buffer->body, words);
	buffer->head = (struct cctrace_code_record) {
		.record.type = CCTRACE_RECORD_CODE,
		/* The top bit stays free, for the offset to carry into. */
		.frame = CCTRACE_FRAME_INTERPRETED | CCTRACE_FRAME_EXACT |
			 (digest & CCTRACE_FRAME_PAYLOAD >> 1),
		.nr_frames = code->units,
		.first_line = code->first_line,
		.runtime = CCTRACE_RUNTIME_PYTHON,
		.name_width = name.width,
		.file_width = file.width,
		.name_size = name.size,
		.file_size = file.size,
		.lines_size = lines.size,
	};
	cct_expect(walk, walk->announce(walk, sighting, words * sizeof(__u64)));
	return buffer->head.frame;
}

/* A freed code object's address is soon reused, and so are those of its strings. */
static __u64 first_frame_of(struct reader *reader, __u64 address, const struct code *code)
{
	const struct text lines = bytes_at(reader, code->lines, COMPARED_LINES);
	struct cct_runtime_walk *walk = reader->walk;
	__u64 sighting;

	if (code->file != reader->file) {
		reader->file = code->file;
		reader->file_sum = cct_digest_word(walk->space, sum_of_string(reader, code->file));
	}
	sighting = cct_digest_word(reader->file_sum + address, sum_of_string(reader, code->name));
	sighting = cct_sum_memory(walk, sighting, lines.address, lines.size);
	sighting = cct_digest_word(sighting, (__u64)code->first_line << 32 | code->units);
	if (cct_has_failed(walk))
		return 0;
	return walk->find(walk, sighting) ?: announce(reader, code, sighting);
}

/* The type's address proves nothing: a program that embeds Python can have a copy of it. */
static bool is_code(struct reader *reader, __u64 object)
{
	const __u64 type = cct_peek(reader->walk, object + reader->at->type);

	if (type != reader->code_type &&
	    cct_peek(reader->walk, type + reader->at->basic_size) != reader->at->bytecode)
		return false;
	reader->code_type = type;
	return true;
}

static void look_at_code(struct reader *reader, __u64 address, struct met_code *met)
{
	const struct cctrace_python *at = reader->at;
	struct cct_runtime_walk *walk = reader->walk;
	const struct code code = {
		.name = cct_peek(walk, address + at->name),
		.file = cct_peek(walk, address + at->file),
		.lines = cct_peek(walk, address + at->lines),
		.first_line = cct_peek_part(walk, address + at->first_line),
		.units = cct_peek(walk, address + at->length),
	};

	*met = (struct met_code) { .address = address, .units = code.units };
	/* The interpreter has a stub of its own below an __init__(), which no traceback shows. */
	if (code.name != code.file || code.first_line)
		met->frame = first_frame_of(reader, address, &code);
}

static void add_frame(struct reader *reader, __u64 frame)
{
	const struct cctrace_python *at = reader->at;
	struct cct_runtime_walk *walk = reader->walk;
	const __u64 address = cct_peek(walk, frame + at->code) & ~TAG_BITS;
	__u64 offset = cct_peek(walk, frame + at->instruction) - address - at->bytecode, *word;
	struct met_code *met = &reader->met[(__u32)address * 0x9e3779b1U >> (32 - MET_BITS)];

	if (!cct_expect(walk, address))
		return;
	if (met->address != address && cct_expect(walk, is_code(reader, address)))
		look_at_code(reader, address, met);
	if (!met->frame)
		return;

	/* Before 3.13, a frame that has not begun points just before its code. */
	offset = offset + CODE_UNIT ? offset / CODE_UNIT : 0;
	word = cct_expect(walk, offset < met->units) ? cct_add_word(walk) : NULL;
	if (word)
		*word = met->frame + offset;
}

static bool is_entry(struct reader *reader, __u64 frame)
{
	return (__u8)cct_peek_part(reader->walk, frame + reader->at->mark) == reader->at->entry_mark;
}

/* In 3.11, each call of the loop has a _PyCFrame, and runs the frames up to its caller's. */
static void read_by_calls(struct reader *reader, __u64 call, __u64 frame)
{
	const struct cctrace_python *at = reader->at;
	struct cct_runtime_walk *walk = reader->walk;
	__u64 *anchor, last, end;

	while (frame && cct_step(walk) && (anchor = cct_add_word(walk))) {
		*anchor = call;
		call = cct_peek(walk, call + at->outer_call);
		end = cct_peek(walk, call + at->call_frame);
		if (!cct_expect(walk, cct_is_user_address(*anchor)))
			return;
		do {
			add_frame(reader, frame);
			last = frame;
			frame = cct_peek(walk, frame + at->caller);
		} while (frame != end && walk->out->nr_words < walk->room &&
			 cct_expect(walk, frame) && cct_step(walk));
		cct_expect(walk, frame != end || is_entry(reader, last));
	}
}

/* Later, each call puts a frame of its own on the stack, below those that it runs. */
static void read_by_entries(struct reader *reader, __u64 frame)
{
	struct cct_runtime_walk *walk = reader->walk;
	__u64 *anchor, caller, first;

	for (; frame && cct_step(walk); frame = caller) {
		first = frame;
		anchor = cct_add_word(walk);
		if (!anchor)
			return;
		for (; cct_expect(walk, frame) && !is_entry(reader, frame) && cct_step(walk);
		     frame = cct_peek(walk, frame + reader->at->caller))
			add_frame(reader, frame);
		*anchor = frame;
		caller = cct_peek(walk, frame + reader->at->caller);
		cct_expect(walk, cct_is_user_address(frame));

		/* From 3.15 the list ends in one more, which is on the heap. */
		if (frame == first && !caller)
			walk->out->nr_words--;
	}
}

/* Before 3.13 a call is linked in before it has a frame, and then shows one that has ended. */
static bool has_ended(struct reader *reader, __u64 thread, __u64 frame)
{
	return frame >= cct_peek(reader->walk, thread + reader->at->free_start) &&
	       frame < cct_peek(reader->walk, thread + reader->at->free_end);
}

/* Returns whether the thread state has any frames. */
static bool read_thread(struct reader *reader, __u64 thread)
{
	const struct cctrace_python *at = reader->at;
	struct cct_runtime_walk *walk = reader->walk;
	const __u64 current_word = cct_peek(walk, thread + at->running);
	const __u32 before = walk->out->nr_words;
	__u64 frame = current_word;

	if (at->style != CCTRACE_PYTHON_ENTRIES) {
		frame = cct_peek(walk, current_word + at->call_frame);
		cct_expect(walk, !has_ended(reader, thread, frame));
	}
	if (at->style == CCTRACE_PYTHON_CALLS)
		read_by_calls(reader, current_word, frame);
	else
		read_by_entries(reader, frame);
	return walk->out->nr_words != before;
}

/*
 * A thread has a state in each interpreter that it has entered, and the newest comes
 * first. The state of a thread that has not started yet can bear its creator's id.
 */
void cct_python_read(struct cct_runtime_walk *walk)
{
	const struct cctrace_python *at = &walk->runtime->python;
	struct reader reader = { walk, at, .code_type = ~0ULL, .file = ~0ULL };
	__u64 interpreter, thread;

	for (interpreter = cct_peek(walk, walk->base + at->interpreters);
	     interpreter && cct_step(walk);
	     interpreter = cct_peek(walk, interpreter + at->next_interpreter)) {
		for (thread = cct_peek(walk, interpreter + at->threads); thread && cct_step(walk);
		     thread = cct_peek(walk, thread + at->next_thread))
			if (walk->thread - cct_peek(walk, thread + at->thread_id) < CCT_THREAD_ID_REACH &&
			    read_thread(&reader, thread))
				break;
	}
}
