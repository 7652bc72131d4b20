// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.hpp"
#include "base/unique_fd.hpp"
#include "terminal/progress_bar.hpp"
#include "tests/support/catch.hpp"

#include <fcntl.h>
#include <pty.h>

#include <clocale>
#include <cwctype>
#include <random>

namespace cctrace {
namespace {

TEST_CASE("untrusted text stays one harmless line")
{
    CHECK(escape("naïve 名前 🙂 a\\b") == "naïve 名前 🙂 a\\b");
    CHECK(escape("a\nb\033[2J\x7f") == "a\\x0ab\\x1b[2J\\x7f");
    CHECK(escape("a;b c", ";") == "a\\x3bb c");
    CHECK(escape("\xc2\x9b") == "\\xc2\\x9b");                   // a terminal's CSI
    CHECK(escape("\xe2\x80\xa8") == "\\xe2\\x80\\xa8");          // a line separator
    CHECK(escape("\xc0\xaf") == "\\xc0\\xaf");                   // overlong
    CHECK(escape("\xed\xa0\x80") == "\\xed\\xa0\\x80");          // a surrogate
    CHECK(escape("\xf4\x90\x80\x80") == "\\xf4\\x90\\x80\\x80"); // past the last character
    CHECK(escape("\xe5\x90") == "\\xe5\\x90");                   // cut
}

TEST_CASE("any bytes become UTF-8 without controls, which escaping leaves alone")
{
    REQUIRE(std::setlocale(LC_CTYPE, "C.UTF-8") != nullptr);
    std::mt19937 random(5);
    for (unsigned round = 0; round < 5'000; ++round) {
        std::string bytes(random() % 12, '\0');
        for (char& byte : bytes)
            byte = static_cast<char>(random());
        const std::string text = escape(bytes);
        std::wstring wide(text.size(), L' ');
        REQUIRE(std::mbstowcs(wide.data(), text.c_str(), wide.size()) != std::size_t(-1));
        wide.erase(wide.find_last_not_of(std::wstring{L' ', L'\0'}) + 1);
        REQUIRE(std::ranges::none_of(wide, [](wchar_t c) { return std::iswcntrl(c) != 0; }));
        REQUIRE(escape(text) == text);
    }
}

TEST_CASE("numbers are written for people")
{
    CHECK(format_count(999) == "999");
    CHECK(format_count(1'234'567) == "1,234,567");
    CHECK(format_count(1, "sample") == "1 sample");
    CHECK(format_count(1'000, "sample") == "1,000 samples");
    CHECK(format_size(1023) == "1023 B");
    CHECK(format_size(3 << 19) == "1.5 MiB");
    CHECK(format_duration(830) == "830 ns");
    CHECK(format_duration(999'960) == "1.0 ms");
    CHECK(format_duration(5'000'000'000) == "5.00 s");
}

TEST_CASE("rounding never hides a remainder")
{
    CHECK(format_share(99'999, 100'000) == "99.9%");
    CHECK(format_share(1, 100'000) == "<0.1%");
    CHECK(format_share(7, 7) == "100.0%");
    CHECK(format_share(0, 0) == "0.0%");
}

TEST_CASE("a progress bar is drawn only on a terminal, and wiped")
{
    const bool terminal = GENERATE(false, true);
    int ends[2];
    REQUIRE((terminal ? ::openpty(ends, ends + 1, nullptr, nullptr, nullptr) : ::pipe(ends)) == 0);
    const UniqueFd screen(ends[0]);
    {
        const UniqueFd output(ends[1]);
        ProgressBar("Naming", 2, output.get()).advance(2);
    }
    std::string shown;
    for (char c = 0; ::read(screen.get(), &c, 1) == 1;)
        shown += c;
    if (terminal)
        CHECK_THAT(shown, ContainsSubstring("Naming [  ") && EndsWith("##] 2/2\r\033[K"));
    else
        CHECK(shown.empty());
}

} // namespace
} // namespace cctrace
