"""The `evidence` commands."""

from typing import Annotated

from boulder.commands import pages
from boulder.commands.command import Call, command
from boulder.commands.report import Report
from boulder.errors import wrong_usage


@command("evidence list", safe=True)
def list_(call: Call) -> Report:
    """List the records, and whether each is trusted."""
    from boulder.console.evidence import list_report
    from boulder.gate.signing import list_records

    return list_report(list_records(call.repo))


@command("evidence show", safe=True)
def show(call: Call, id: Annotated[str, "ID", "A record's id, or its start."]) -> Report:
    """Show one record in plain words."""
    from boulder.console.evidence import show_report
    from boulder.gate.signing import find_record

    return show_report(find_record(call.repo, id))


@command("evidence key")
def key(call: Call) -> Report:
    """Print your public key as PEM."""
    from boulder.evidence.keys import as_pem, public_key, required_key

    public = public_key(required_key())
    report = Report({"keyid": public.id, "publicKey": as_pem(public)})
    return report.block(as_pem(public), indent="")


@command("evidence trust")
def trust(
    call: Call,
    name: Annotated[str, "NAME", "Whose key it is."],
    *,
    key: Annotated[str | None, "FILE", "A public key. By default, yours."] = None,
) -> Report:
    """Add a public key to those that the gate and the audit accept."""
    from boulder.console.evidence import trust_report
    from boulder.gate import signing

    return trust_report(call.workspace, name, *signing.trust(call.repo, name, key))


@command("evidence retire")
def retire(call: Call, name: Annotated[str, "NAME", "Whose key it is."]) -> Report:
    """End a key's trust from now on, and keep it for what has merged."""
    from boulder.console.evidence import retire_report
    from boulder.gate import signing

    return retire_report(call.workspace, name, *signing.retire(call.repo, name))


@command("evidence sign")
def sign(call: Call, folder: Annotated[str, "DIR", "A CI job's results."]) -> Report:
    """Sign a CI job's results for this tree. Runs none of the repo's code."""
    from boulder.gate.signing import sign_results

    tree, paths = sign_results(call.repo, folder)
    return Report({"tree": tree, "records": paths}).field("tree", tree).items("signed", paths)


@command("evidence fresh", safe=True)
def fresh(
    call: Call, *, staged: Annotated[bool, "Ask about exactly what is staged."] = False
) -> Report:
    """Exit with 0 only if a complete pass exists for the present tree. Runs no check."""
    from boulder.console.fresh import fresh_report
    from boulder.runs import fresh as verb

    return fresh_report(verb.fresh(call.repo, staged=staged))


@command("evidence check", safe=True)
def check(
    call: Call,
    *,
    base: Annotated[str | None, "REF", "Where the policy comes from. Required."] = None,
    results: Annotated[str | None, "DIR", "This pipeline's own results."] = None,
    accept_policy_change: Annotated[bool, "A maintainer lets what is meant through."] = False,
    accept_waivers: Annotated[bool, "A maintainer agrees to the waivers, and no more."] = False,
) -> Report:
    """The merge gate: did the checks that the base requires pass for this tree?"""
    from boulder.console.evidence import gate_report
    from boulder.gate import check as gate

    if not base:
        raise wrong_usage("The gate needs --base REF, such as origin/main.")
    judged = gate.check(
        call.repo,
        base,
        results,
        accept_policy_change=accept_policy_change,
        accept_waivers=accept_waivers,
    )
    if not call.dry_run:
        pages.sum_up_gate(call.repo, judged)
    return gate_report(judged)


@command("evidence summary", safe=True)
def summary(
    call: Call,
    *,
    base: Annotated[str | None, "REF", "Describe the change since it left this ref."] = None,
) -> Report:
    """Print one page of Markdown for the reviewer: the verdict, and what to look at first."""
    from boulder.console.markdown import summary_report
    from boulder.review.change import review_work_tree

    return summary_report(review_work_tree(call.repo, base))


@command("evidence audit", safe=True)
def audit(
    call: Call,
    *,
    since: Annotated[str | None, "DATE", "Leave out what came before, as 2026-01-31."] = None,
    path: Annotated[str | None, "PATH", "Only the commits that touch this path."] = None,
    keys: Annotated[str | None, "FILE", "Trust these keys, not HEAD's."] = None,
    html: Annotated[str | None, "FILE", "Also write one self-contained page."] = None,
) -> Report:
    """Was each commit verified, and what was sent? Works offline."""
    from boulder.console.audit import audit_report
    from boulder.gate import audit as history

    found = history.audit(call.repo, since, path, keys)
    if html is None or call.dry_run:
        return audit_report(found, None)
    pages.write_audit(call.repo, html, found)
    return audit_report(found, html)
