// SPDX-License-Identifier: GPL-2.0-only
#include "scene.h"

FRAME void fail(int code)
{
    throw code;
}

int main()
{
    for (int round = 0; round < 5; ++round) {
        try {
            fail(round);
        } catch (int) {
            continue;
        }
    }
}
