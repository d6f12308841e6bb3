"""Judges the archivers and HTTP clients that come with every preset."""

import os

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.toolchains import LOOPBACK
from repos.policy.verdicts import FOUND, Findings, unlisted

CURL_WRITES = "-o -D -c --output --dump-header --cookie-jar --output-dir"
CURL_VALUED = (
    "-X -H -d -F -w -m -u -A -b -e -r -T --request --header --data --data-raw --data-binary --data-urlencode"
    " --json --form --write-out --max-time --connect-timeout --retry --retry-delay --user --user-agent"
    " --cookie --noproxy --upload-file"
)
CURL_REDIRECTS = (
    "-x -K --proxy --preproxy --config --resolve --connect-to --unix-socket --abstract-unix-socket"
)


def _refuse_options(call: ProgramCall, options: Options, names: str) -> Findings:
    if options.has(names):
        yield unlisted(_("%(program)s with these options reaches more than it names."), program=call.name)


def _zip(call: ProgramCall) -> Findings:
    options = Options(call.args, "-x -i -n -P -O --exclude --include --out")
    yield from _refuse_options(call, options, "-m -@ --move --unzip-command")
    yield from call.write(options.operands[:1] + options.values("-O --out"))
    yield from call.read(options.operands[1:])


def _unzip(call: ProgramCall) -> Findings:
    options = Options(call.args, "-d -x -P -O")
    yield from _refuse_options(call, options, "-:")
    yield from call.read(options.operands[:1])
    if not options.has("-l -t -p -v -z -Z -c"):
        yield from call.write(os.path.join(folder, FOUND) for folder in options.values("-d") or ["."])


def _tar(call: ProgramCall) -> Findings:
    args = ["-" + word.lstrip("-") if word[:2] != "--" else word for word in call.args[:1]] + call.args[1:]
    options = Options(args, "-f -C --file --directory --exclude --strip-components")
    risky = "-P -I -T -F --absolute-names --remove-files --to-command --use-compress-program --files-from"
    yield from _refuse_options(call, options, f"{risky} --checkpoint-action")
    archives = [name for name in options.values("-f --file") if name != "-"]
    folder = os.path.join(".", *options.values("-C --directory"))
    if any(":" in name.partition("/")[0] for name in archives):
        yield unlisted(_("No preset reaches another host."))
    if options.has("-c -r -u -A --create --append --update --delete"):
        yield from call.write(archives)
        yield from call.read(os.path.join(folder, name) for name in options.operands)
    else:
        yield from call.read(archives)
        if not options.has("-t -O --list --to-stdout"):
            yield from call.write([os.path.join(folder, FOUND)])


def _compress(call: ProgramCall) -> Findings:
    options = Options(call.args, "-S -T")
    yield from call.read(options.operands)
    if not options.has("-c -t -l --stdout --test --list"):
        yield from call.write(options.operands, tree=options.has("-r --recursive"))


def _curl(call: ProgramCall) -> Findings:
    options = Options(call.args, f"{CURL_VALUED} {CURL_WRITES}")
    addresses = options.operands + options.values("--url")
    if not addresses or not all(map(LOOPBACK.match, addresses)):
        yield unlisted(_("`curl` may reach only this machine, as localhost or 127.0.0.1."))
    if any(name in CURL_REDIRECTS.split() or name.startswith("--socks") for name, _ in options.given):
        yield unlisted(_("`curl` with these options may reach another host."))
    yield from call.write(name for name in options.values(CURL_WRITES) if name != "-")
    if options.has("-O --remote-name"):
        yield from call.write(os.path.basename(address) for address in addresses)
    sent = [value.partition("@")[2] for value in options.values("-d -F --data-binary --json --form")]
    yield from call.read(filter(None, sent + options.values("-T --upload-file")))


PROGRAMS: dict[str, Judge] = {
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"], _compress),
    "zip": _zip,
    "unzip": _unzip,
    "tar": _tar,
    "curl": _curl,
}
