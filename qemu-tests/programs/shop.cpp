// SPDX-License-Identifier: GPL-2.0-only
// C++ with templates and inlined functions, for the commands that read a recording.

#include "scene.h"

namespace shop {

template <typename Coin>
struct Till {
    [[gnu::always_inline]] void ring()
    {
        system_call(SYS_getppid, 0, 0, 0); // rings
    }

    FRAME void pay(Coin coins)
    {
        while (coins--)
            ring(); // pays
    }
};

FRAME void serve(int customers)
{
    Till<long>{}.pay(customers); // serves
    NO_TAIL_CALL();
}

} // namespace shop

int main()
{
    shop::serve(100);
}
