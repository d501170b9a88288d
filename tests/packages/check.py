"""The packages in dist/, on a system that has no compiler. `make check-dist` runs this, as root."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import servers

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
TOOLS = ROOT / "build/dist/tools"
BUNDLES = {
    "Debian": "etc/ssl/certs/ca-certificates.crt",
    "Red Hat": "etc/pki/tls/certs/ca-bundle.crt",
    "SUSE": "etc/ssl/ca-bundle.pem",
}
LOOKUPS = {
    "command": ["/usr/local/bin/marquet", "read", "--where=id = 777", "-cname", "--format=jsonl"],
    "wheel's command": [
        "/venv/bin/marquet",
        "read",
        "--where=id = 777",
        "-cname",
        "--format=jsonl",
    ],
    "Python": [
        *("/venv/bin/python", "-c"),
        "import marquet, sys; print(marquet.read(sys.argv[1], where='id = 777').to_pylist())",
    ],
    "Ruby": ["ruby", "-rparquet", "-e", "p Parquet.each_row(ARGV[0], where: {id: 777}).to_a"],
}


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr
    return result.stdout


def inside(root, *command):
    """The command line that runs it in `root`, with none of this process's settings."""
    settings = ["PATH=/usr/bin", "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true"]
    return ["chroot", root, "/usr/bin/env", "-i", *settings, *command]


@pytest.fixture(scope="module")
def clean_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("debootstrap", "--variant=minbase", "--include=python3-venv,ruby", "bookworm", root)
    assert not [*root.glob("usr/bin/*cc"), *root.glob("usr/bin/*++"), *root.glob("usr/bin/make")]
    wheel, gem = package("*-cp311-*.whl"), package("*.gem")
    shutil.copy(wheel, root)
    shutil.copy(gem, root)
    shutil.copy(package("marquet-*-linux-*[0-9]"), root / "usr/local/bin/marquet")
    run(*inside(root, "python3", "-m", "venv", "/venv"))
    run(*inside(root, "/venv/bin/pip", "install", "--no-index", wheel.name))
    run(*inside(root, "gem", "install", "--local", "--no-document", gem.name))
    yield root
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def served(clean_root):
    """A server of HTTPS, with a file that the command wrote."""
    rows = "".join(f"{n},name {n}\n" for n in range(50_000))
    (clean_root / "rows.csv").write_text(f"id,name\n{rows}")
    run(*inside(clean_root, "/usr/local/bin/marquet", "write", "rows.csv", "rows.parquet", "-kid"))
    assert pq.read_table(clean_root / "rows.parquet")["id"].to_pylist() == list(range(50_000))
    with servers.start_nginx() as nginx:
        shutil.copy(clean_root / "rows.parquet", nginx.root)
        yield nginx


@pytest.mark.parametrize("system", [*BUNDLES, None])
@pytest.mark.parametrize("front_end", LOOKUPS)
def test_a_lookup_trusts_the_hosts_certificates_alone(clean_root, served, front_end, system):
    for bundle in BUNDLES.values():
        (clean_root / bundle).unlink(missing_ok=True)
    if system:
        (clean_root / BUNDLES[system]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(served.certificate, clean_root / BUNDLES[system])
    command = inside(clean_root, *LOOKUPS[front_end], f"{served.https}/rows.parquet")
    result = subprocess.run(command, capture_output=True, text=True)
    assert ("name 777" in result.stdout) == bool(system), result.stderr
    assert ("certificate" in result.stderr) != bool(system)


def test_each_front_end_writes_and_the_others_find_it_by_the_index(clean_root):
    python = "import marquet; marquet.write({'id': [1], 'name': ['a']}, 'logs/python.parquet')"
    ruby = "Parquet.write_rows([{id: 777, name: 'name 777'}], write_to: 'logs/ruby.parquet')"
    run(*inside(clean_root, "/venv/bin/python", "-c", python))
    run(*inside(clean_root, "ruby", "-rparquet", "-e", ruby))
    run(*inside(clean_root, "/usr/local/bin/marquet", "index", "logs", "--key", "id"))
    for lookup in LOOKUPS.values():
        assert "name 777" in run(*inside(clean_root, *lookup, "logs"))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    for wheel in DIST.glob("*.whl"):
        zipfile.ZipFile(wheel).extractall(folder / wheel.stem)
    run("gem", "unpack", package("*.gem"), "--target", folder)
    return folder


def test_programs_need_and_show_only_what_they_must(unpacked):
    modules = list(unpacked.rglob("*.so"))
    commands = [package("marquet-*-linux-*[0-9]"), *unpacked.rglob("scripts/marquet")]
    assert len(modules) >= 3 and len(commands) == 3
    for program in modules + commands:
        headers = run("objdump", "--private-headers", program)
        needed = {name.split(".")[0] for name in re.findall(r"NEEDED +(?!ld-)(\S+)", headers)}
        assert needed <= {"libc", "libm", "libdl", "librt", "libpthread", "libgcc_s"}, program
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
        assert not re.search("R(UN)?PATH", headers)
        assert os.fsencode(ROOT) not in program.read_bytes()
    for module in modules:
        exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", module).split()
        assert set(exported) <= {"PyInit__native", "Init_native", "ruby_abi_version"}, module


def test_each_package_has_the_licence_of_all_that_it_links(unpacked):
    texts = [path.read_text() for path in unpacked.rglob("LICENSES.txt")]
    texts.append(run(package("marquet-*-linux-*[0-9]"), "licenses"))
    assert len(texts) == 4
    pins = re.findall(r"^\w.*", (ROOT / "packaging/sources.txt").read_text(), re.MULTILINE)
    for text in texts:
        for name in [*pins, "CLI11", "Wenzel Jakob", "robin_map", "GCC RUNTIME LIBRARY EXCEPTION"]:
            assert name in text


@pytest.mark.parametrize("wheel", ["cp311", "abi3"])
def test_the_wheel_passes_the_modules_tests_and_shares_a_catalog_with_pyiceberg(tmp_path, wheel):
    python = sys.executable
    if wheel == "abi3":
        run(TOOLS / "python-3.12/bin/python", "-m", "venv", tmp_path / "venv")
        python = tmp_path / "venv/bin/python"
        run(python, "-m", "pip", "install", "--requirement", ROOT / "requirements/test.txt")
    site = tmp_path / "site"
    run(python, "-m", "pip", "install", "--no-index", "--target", site, package(f"*-{wheel}-*"))
    tests = ["tests/python", "tests/iceberg/test_sqlite.py"]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    run(python, "-m", "pytest", "-qo", "pythonpath=tests bench", *tests, cwd=ROOT, env=environment)


@pytest.mark.parametrize("ruby", sorted(TOOLS.glob("ruby-*/bin/ruby")), ids=lambda p: p.parts[-3])
def test_the_gem_works_on_each_ruby(unpacked, tmp_path, ruby):
    (library,) = unpacked.glob("*/ruby/lib")
    script = """
        row = {"id" => 1, "at" => Time.utc(2024, 5, 1), "price" => BigDecimal("1.5")}
        Parquet.write_rows([row], write_to: "rows.parquet")
        exit(Parquet.each_row("rows.parquet", where: {id: 1}).to_a == [row])
    """
    run(ruby, "-I", library, "-rparquet", "-rbigdecimal", "-e", script, cwd=tmp_path)
