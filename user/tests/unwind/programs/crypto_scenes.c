// SPDX-License-Identifier: GPL-2.0-only
/* Usage: crypto_scenes sha|aes|rsa */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "mark.h"

#include <openssl/bn.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

static unsigned char in[640], out[704];
static EVP_CIPHER_CTX *ciphers[4];
static BIGNUM *base, *exponents[2], *modulus, *result;
static BN_MONT_CTX *montgomery;
static BN_CTX *scratch;

static void prepare(void)
{
	const EVP_CIPHER *kinds[] = { EVP_aes_128_cbc(), EVP_aes_256_gcm(), EVP_aes_128_ctr(),
				      EVP_chacha20_poly1305() };

	memset(in, 0xa7, sizeof(in));
	for (int i = 0; i < 4; i++) {
		ciphers[i] = EVP_CIPHER_CTX_new();
		EVP_EncryptInit(ciphers[i], kinds[i], in, in);
	}
	scratch = BN_CTX_new();
	result = BN_new();
	base = BN_bin2bn(in, 60, NULL);
	modulus = BN_bin2bn(in, 64, NULL);
	montgomery = BN_MONT_CTX_new();
	BN_MONT_CTX_set(montgomery, modulus, scratch);
	exponents[0] = BN_bin2bn(in, 1, NULL);
	/* The shortest that takes the assembly which real private keys take. */
	exponents[1] = BN_bin2bn(in, 40, NULL);
}

static void sha(void)
{
	SHA512_CTX sha512;
	SHA256_CTX sha256;
	SHA_CTX sha1;

	SHA512_Init(&sha512);
	SHA512_Update(&sha512, in, 384);
	SHA256_Init(&sha256);
	SHA256_Update(&sha256, in, 192);
	SHA1_Init(&sha1);
	KEEP(SHA1_Update(&sha1, in, 192));
}

static void aes(void)
{
	int size;

	for (int i = 0; i < 4; i++)
		EVP_EncryptUpdate(ciphers[i], out, &size, in, sizeof(in));
}

/* The two kinds of exponentiation that RSA consists of, kept short. */
static void rsa(void)
{
	BN_mod_exp_mont(result, base, exponents[0], modulus, scratch, montgomery);
	KEEP(BN_mod_exp_mont_consttime(result, base, exponents[1], modulus, scratch, montgomery));
}

int main(int argc, char **argv)
{
	void (*scene)(void);

	if (argc != 2)
		return 1;
	scene = !strcmp(argv[1], "sha") ? sha : !strcmp(argv[1], "aes") ? aes : rsa;
	prepare();
	scene();
	MARK();
	scene();
	MARK();
	return 0;
}
