// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: numeric_scenes NAME [SECONDS]
 *
 * Uses a library that is largely assembly without unwind data: once between two marks, or again
 * and again for some time.
 */
#include "mark.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <gmp.h>
#include <jpeglib.h>

#define MOST 96

void dgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *,
	    int *, double *, double *, int *);
void sgemm_(const char *, const char *, int *, int *, int *, float *, float *, int *, float *,
	    int *, float *, float *, int *);
void zgemm_(const char *, const char *, int *, int *, int *, double *, double *, int *, double *,
	    int *, double *, double *, int *);
double ddot_(int *, double *, int *, double *, int *);

/* An odd size also takes the code for the edges. */
static int size = 31, one = 1;

FUNCTION static void blas(void)
{
	static double a[2 * MOST * MOST], c[2 * MOST * MOST], factor[2] = { 1 };
	static float b[MOST * MOST], d[MOST * MOST], single = 1;
	int n = size, half = size / 2;

	dgemm_("N", "N", &n, &n, &half, factor, a, &n, a, &n, factor, c, &n);
	sgemm_("N", "T", &n, &n, &half, &single, b, &n, b, &n, &single, d, &n);
	zgemm_("N", "N", &half, &half, &half, factor, a, &n, a, &n, factor, c, &n);
	KEEP(ddot_(&n, a, &one, c, &one));
}

FUNCTION static void gmp(void)
{
	mpz_t a, b, c;

	mpz_inits(a, b, c, NULL);
	mpz_ui_pow_ui(a, 3, 20 * size);
	mpz_ui_pow_ui(b, 7, 7 * size);
	mpz_mul(c, a, b);
	mpz_tdiv_q(c, c, b);
	mpz_gcd(c, a, b);
	mpz_set_ui(c, 77);
	mpz_powm(c, b, c, a);
	free(mpz_get_str(NULL, 10, c));
	mpz_clears(a, b, c, NULL);
}

static unsigned char row[3 * MOST], *picture;
static unsigned long picture_size;

FUNCTION static void jpeg_out(void)
{
	struct jpeg_error_mgr errors;
	struct jpeg_compress_struct out = { .err = jpeg_std_error(&errors) };

	jpeg_create_compress(&out);
	jpeg_mem_dest(&out, &picture, &picture_size);
	out.image_width = out.image_height = size;
	out.input_components = 3;
	out.in_color_space = JCS_RGB;
	jpeg_set_defaults(&out);
	jpeg_start_compress(&out, TRUE);
	while (out.next_scanline < out.image_height) {
		row[out.next_scanline] = out.next_scanline * 37;
		jpeg_write_scanlines(&out, &(JSAMPROW){ row }, 1);
	}
	jpeg_finish_compress(&out);
	jpeg_destroy_compress(&out);
}

FUNCTION static void jpeg_in(void)
{
	struct jpeg_error_mgr errors;
	struct jpeg_decompress_struct in = { .err = jpeg_std_error(&errors) };

	jpeg_create_decompress(&in);
	jpeg_mem_src(&in, picture, picture_size);
	jpeg_read_header(&in, TRUE);
	jpeg_start_decompress(&in);
	while (in.output_scanline < in.output_height)
		jpeg_read_scanlines(&in, &(JSAMPROW){ row }, 1);
	jpeg_destroy_decompress(&in);
}

int main(int argc, char **argv)
{
	void (*scene)(void) = jpeg_in;

	if (argc < 2)
		return 1;
	if (!strcmp(argv[1], "blas"))
		scene = blas;
	else if (!strcmp(argv[1], "gmp"))
		scene = gmp;
	else if (!strcmp(argv[1], "jpeg_out"))
		scene = jpeg_out;

	size = argc > 2 ? MOST - 1 : size;
	jpeg_out();
	scene();
	if (argc > 2) {
		for (time_t end = time(NULL) + atoi(argv[2]); time(NULL) < end;)
			scene();
		return 0;
	}
	MARK();
	scene();
	MARK();
	return 0;
}
