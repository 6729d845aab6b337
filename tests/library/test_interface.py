"""What is installed, and what a program that was built against another version can rely on."""

import re

import pytest

from harness import ROOT, Tool


def defined_symbols(file, *options):
    lines = Tool(["nm"]).run("--defined-only", "--extern-only", *options, file).stdout
    return set(re.findall(r"^[0-9a-f]+ [^A] (\S+)", lines, re.MULTILINE))


@pytest.fixture(scope="module")
def declared(installed):
    text = "".join(header.read_text() for header in installed.prefix.glob("include/clrlens/*.h"))
    code = re.sub(r"/\*.*?\*/|typedef .*?;", "", text, flags=re.DOTALL)
    return set(re.findall(r"\b(clrlens_\w+)\(", code))


def test_exactly_the_declared_functions_are_exported_with_versions(installed, declared):
    exported = defined_symbols(installed.libdir / "libclrlens.so", "--dynamic")
    assert all(re.fullmatch(r"clrlens_\w+@@CLRLENS_[\d.]+", each) for each in exported)
    assert {each.partition("@")[0] for each in exported} == declared and len(declared) > 30


def test_the_archive_has_no_other_symbol_to_clash_with(installed, declared):
    assert defined_symbols(installed.libdir / "libclrlens.a") == declared


def test_the_shared_library_is_fit_for_a_distribution(installed):
    dynamic = Tool(["readelf"]).run("--dynamic", installed.libdir / "libclrlens.so").stdout
    assert "soname: [libclrlens.so.0]" in dynamic
    assert not re.search("TEXTREL|RPATH|RUNPATH|sqlite", dynamic)


def test_nothing_in_it_can_print(installed):
    imports = Tool(["nm"]).run("--dynamic", "--undefined-only", installed.libdir / "libclrlens.so")
    assert not re.findall(r" (stdout|stderr|printf|puts|perror|exit|setrlimit\w*|setlocale)@",
                          imports.stdout)


@pytest.mark.parametrize("compiler, language, standard",
                         [("cc", "c", "c99"), ("c++", "c++", "c++11")])
def test_each_header_stands_alone(installed, compiler, language, standard):
    headers = sorted(installed.prefix.glob("include/clrlens/*.h"))
    Tool([compiler]).run("-fsyntax-only", f"-std={standard}", "-pedantic", "-Wall", "-Wextra",
                         "-Wshadow", "-Werror", *installed.pkg_config("--cflags"), "-x", language,
                         *headers)
    assert [each.name for each in headers] == sorted(
        each.name for each in ROOT.glob("include/clrlens/*.h"))


def test_the_promised_layouts_values_and_signatures_hold(installed):
    Tool(["cc"]).run("-fsyntax-only", *installed.pkg_config("--cflags"),
                     ROOT / "tests/library/promised.c")


def test_cpp_links_and_every_version_agrees(installed, clrlens, tmp_path):
    source = tmp_path / "version.cpp"
    source.write_text("#include <clrlens/clrlens.h>\n#include <stdio.h>\n"
                      "int main() { puts(clrlens_version()); }\n")
    [version] = installed.compile("version", source, compiler="c++").run().stdout.split()
    assert [version] == installed.pkg_config("--modversion")
    assert clrlens.run("--version").stdout == f"clrlens {version}\n"
