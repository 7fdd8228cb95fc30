"""lib/ knows nothing of Click or of the system, so that the simulator can run all of it."""

import re

import pytest

from pawl_lab import paths
from support.click_package import run_in

LIBRARY = sorted((paths.CHECKOUT / "lib").rglob("*.[ch][ch]"))

# These are lists of what is allowed, so a new dependency fails until someone has judged it.
HEADERS = re.compile(
    r"""(?x) "lib/.*" | <(fmt/\w+|sodium(/\w+)?|xxhash|xxh_x86dispatch|zstd\w*)\.h>
    | <(arpa/inet|netinet/in|endian|linux/types)\.h>
    | <(algorithm|array|atomic|bit|bitset|cctype|charconv|chrono|compare|concepts|cstddef|cstdint
      |cstring|deque|functional|initializer_list|iterator|limits|list|map|memory|mutex|new|numeric
      |optional|queue|set|span|sstream|stdexcept|string|string_view|tuple|type_traits
      |unordered_map|utility|variant|vector)>"""
)
# Memory and mutexes are the C++ run time's business.
C_FUNCTIONS = re.compile(
    r"""(?x) (XXH|ZSTD_|crypto_)\w+ | sodium_(hex2bin|bin2hex|memcmp|memzero)
    | mem(chr|cmp|cpy|move|set) | str(chr|cmp|len) | is(alnum|digit|space) | to(lower|upper)
    | inet_(ntop|pton) | pthread_mutex_(lock|unlock)
    | __(cxa|gxx|asan|ubsan|tsan|sanitizer)_\w+ | __\w+_chk | __stack_chk_fail | __\w+[dt]i[234]
    | __(dso_handle|dynamic_cast|libc_single_threaded|tls_get_addr)
    | _Unwind_Resume | _GLOBAL_OFFSET_TABLE_"""
)
# What the allowed headers would still let through, in code that only a host may compile.
FORBIDDEN_WORDS = re.compile(
    r"\b(asm|__asm__|this_thread|(system|steady|high_resolution)_clock|randombytes\w*)\b"
    r"|(?<![\w>)])::(socket|connect|bind|send\w*|recv\w*|syscall)\("
)


def faults_in(text):
    includes = re.findall(r"^\s*#\s*include\s*(\S+)", text, re.MULTILINE)
    code = re.sub(r"//.*", "", text)
    words = [match[0] for match in FORBIDDEN_WORDS.finditer(code)]
    return [header for header in includes if not HEADERS.fullmatch(header)] + words


def calls_out_of(archive):
    """The C functions that it needs, and may not."""
    needed = run_in(archive.parent, "nm", "--undefined-only", "--just-symbols", archive).split()
    c_names = {name for name in needed if not name.startswith("_Z") and not name.endswith(":")}
    return {name for name in c_names if not C_FUNCTIONS.fullmatch(name)}


def test_the_library_includes_nothing_of_click_or_the_system():
    assert len(LIBRARY) > 100
    assert {path: faults for path in LIBRARY if (faults := faults_in(path.read_text()))} == {}


def test_the_library_makes_no_system_call():
    assert calls_out_of(paths.build() / "libpawl.a") == set()


@pytest.mark.parametrize(
    "line",
    [
        "#include <click/packet.hh>",
        '#include "elements/common/device.hh"',
        "#include <unistd.h>",
        "#include <fstream>",
        "auto now = std::chrono::steady_clock::now();",
        "int fd = ::socket(2, 1, 0);",
    ],
)
def test_a_breach_in_the_source_is_seen(line):
    assert len(faults_in(line)) == 1


def test_a_system_call_in_an_object_is_seen(tmp_path):
    source = 'extern "C" int getpid(); int who() { return getpid(); }'
    (tmp_path / "who.cc").write_text(source)
    run_in(tmp_path, "c++", "-c", "who.cc")
    assert calls_out_of(tmp_path / "who.o") == {"getpid"}
