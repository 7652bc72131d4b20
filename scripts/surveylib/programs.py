# SPDX-License-Identifier: GPL-2.0-only
"""Debian's programs, and work for them. Each command runs in a folder that SET_UP has filled."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """`name` is that of the process to judge; `command` may start others."""

    name: str
    language: str
    kind: str
    command: str
    lives_in_assembly: bool = False


SET_UP = r"""
cat /usr/lib/python3*/[a-d]*.py >text
head -c 4000000 "$(g++ -print-prog-name=cc1plus)" >bytes
{ printf 'P6 1000 1000 255\n'; head -c 3000000 bytes; } >image.ppm
cat "$(go env GOROOT)"/src/go/types/expr.go >expr.go
cat "$(ocamlopt -where)"/format.ml >big.ml
printf '%s\n' '#include <map>' '#include <string>' \
    'int f(std::map<std::string, int>& m) { return ++m["a"]; }' >words.cpp
echo 'pub fn f(v: &mut Vec<String>) { v.sort(); v.dedup(); println!("{v:?}"); }' >sort.rs
cat >httpd.conf <<END
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
ServerName localhost
Listen 127.0.0.1:18080
User nobody
Group nogroup
PidFile httpd.pid
ErrorLog /dev/null
DocumentRoot /usr/share/common-licenses
END
cat >query.sql <<END
create temporary table t as with recursive n(i) as (select 1 union all select i + 1 from n \
where i < 60000) select i, i * 7919 % 10007 h from n; create index x on t(h); \
select count(distinct h) from t;
END
ln -s "$(dirname "$(dpkg -L liblapack-test | grep /dtest.in)")"/{dtest.in,xlintstd} .
"""

# PostgreSQL refuses to be root.
AS_USER = '$([ "$UID" != 0 ] || echo setpriv --reuid nobody --regid nogroup --clear-groups)'
POSTGRES = '"$(ls -d /usr/lib/postgresql/*/bin | tail -1)"'
MAKE_DATABASE = (
    f"mkdir -m 777 pg; {AS_USER} {POSTGRES}/initdb --no-sync --no-locale -A peer pg/data"
)
OWN_DATABASE = '[ "$UID" != 0 ] || chown -R nobody pg'

REDIS = """(exec -a redis-server redis-check-rdb --port 0 --unixsocket redis --save '') &
until [ -S redis ]; do sleep 0.1; done
redis-benchmark -s redis -q -n 20000 -P 16 -t set,lpush,zadd; kill $!; wait"""
APACHE = """/usr/sbin/apache2 -X -d . -f httpd.conf &
until ab -q -k -n 2000 -c 4 http://127.0.0.1:18080/GPL-2; do sleep 0.2; done; kill -9 $!; wait"""
PYTHON = "import ast; [ast.dump(ast.parse(open(ast.__file__).read())) for _ in range(10)]"
LUA = "t = {} for i = 1, 1e5 do t[i] = tostring(i * 7919 % 10007) end table.sort(t)"
RAW_AUDIO = "--endian=little --sign=signed --channels=2 --bps=16 --sample-rate=44100"

PROGRAMS = [
    Program("python3", "C", "interpreter", f"/usr/bin/python3 -c '{PYTHON}'"),
    Program("perl", "C", "interpreter", r"perl -ne '$n{$_}++ for /\w+/g' text text text"),
    Program("lua5.4", "C", "interpreter", f"lua5.4 -e '{LUA}'"),
    Program("git", "C", "diff", "git diff --no-index --word-diff text <(sort text) || true"),
    Program("sqlite3", "C", "database", "/usr/bin/sqlite3 :memory: <query.sql"),
    Program(
        "postgres",
        "C",
        "database",
        f"{AS_USER} {POSTGRES}/postgres --single -F -D pg/data postgres <query.sql",
    ),
    Program("redis-check-rdb", "C", "database (Redis)", REDIS),
    Program("apache2", "C", "web server", APACHE),
    Program("xz", "C", "compressor", "/usr/bin/xz -T2 -c text"),
    Program("zstd", "C", "compressor", "/usr/bin/zstd -12 -c bytes"),
    Program("flac", "C", "codec", f"flac -8 -c --force-raw-format {RAW_AUDIO} bytes"),
    Program("cc1plus", "C++", "compiler", "g++ -O2 -S -o /dev/null words.cpp"),
    Program("clang++", "C++", "compiler", "clang++ -O2 -S -o /dev/null words.cpp"),
    Program("rustc", "Rust", "compiler", "/usr/bin/rustc --crate-type=lib --emit=obj sort.rs"),
    Program("rg", "Rust", "search", r"/usr/bin/rg -o '\b\w+_\w+\b' text text text text"),
    Program("gofmt", "Go", "formatter", "gofmt $(yes expr.go | head -40)"),
    Program("fzf", "Go", "search", "cat text text text text text text | fzf -f selfname"),
    Program("ocamlopt.opt", "OCaml", "compiler", "ocamlopt.opt -S -c -w -a big.ml"),
    Program("shellcheck", "Haskell", "linter", "shellcheck /usr/bin/ldd || true"),
    Program("xlintstd", "Fortran", "linear algebra", "timeout 5 ./xlintstd <dtest.in || :", True),
    Program("gawk", "C", "big numbers", "gawk -M 'BEGIN { print 3 ^ 2000000 }'", True),
    Program("cjpeg", "C", "codec", "/usr/bin/cjpeg -dct float -smooth 5 image.ppm", True),
    Program("vpxenc", "C", "codec", "vpxenc --codec=vp8 -w 320 -h 240 -o /dev/null bytes", True),
    Program("openssl", "C", "cryptography", "/usr/bin/openssl speed -seconds 1 rsa2048", True),
    Program("gpg", "C", "cryptography", "gpg --homedir . --print-mds bytes bytes bytes", True),
]
