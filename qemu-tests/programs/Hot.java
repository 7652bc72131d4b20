// SPDX-License-Identifier: GPL-2.0-only
/** Spins in compiled code until it has input, and then writes its perf map as it exits. */
public class Hot {
    static long inner(long seed) {
        for (int i = 0; i < 1000; i++) seed = seed * 31 + (seed >> 7);
        return seed;
    }

    static long outer(long seed) {
        for (int i = 0; i < 1000; i++) seed += inner(seed);
        return seed;
    }

    public static void main(String[] arguments) throws java.io.IOException {
        long seed = 1;
        for (int round = 0; System.in.available() == 0; round++) {
            seed = outer(seed);
            if (round == 200) System.out.println("spinning");
        }
        System.exit(seed == 0 ? 1 : 0);
    }
}
