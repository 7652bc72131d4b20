// SPDX-License-Identifier: GPL-2.0-only
// C++ names: namespaces, templates, overloads, and inlined functions with no mangled name.

volatile int sink;

namespace shop {
namespace {

struct Till {
    [[gnu::always_inline]] void ring(int n) { sink = n * 5; }
};

} // namespace

template <typename T>
struct Basket {
    [[gnu::always_inline]] void weigh(T item) { Till().ring(item + sink); }
    [[gnu::noinline]] void add(T item)
    {
        weigh(item);
        sink = 0;
    }
};

template struct Basket<int>;

void pay(int amount)
{
    sink = amount;
}

void pay(long amount, char tip)
{
    sink = static_cast<int>(amount) + tip;
}

} // namespace shop
