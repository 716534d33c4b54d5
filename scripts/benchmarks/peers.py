"""Hot calls beside the peers"""

import socket

from benchmarks.measure import PEERS, PIP, Place, table

PAIRS = {"task add": "create-task", "claim": "claim-next", "done": "complete-task", "status": "tasks --json"}


def peer_place(folder):
    peer = Place(folder, PEERS)
    peer.env |= {"AGENT_SYNC_ROOT": str(folder), "AGENT_SYNC_ID": "w", "HCOM_DIR": str(folder / "hcom")}
    # Should a peer look for a newer release of itself, its proxy is a port of ours that takes no calls.
    peer.dead_end = socket.socket()
    peer.dead_end.bind(("127.0.0.1", 0))
    peer.env |= dict.fromkeys(
        ("https_proxy", "HTTPS_PROXY", "ALL_PROXY"), f"http://127.0.0.1:{peer.dead_end.getsockname()[1]}"
    )
    return peer


def run(scratch, rounds):
    asset, pip, peer = Place(scratch / "asset"), Place(scratch / "pip", PIP), peer_place(scratch / "peer")
    peer.run("agent-sync init")
    peer.run("agent-sync register --name w")
    for ours in (asset, pip):
        ours("orch run create --run r")
    for n in range(rounds):
        for ours in (asset, pip):
            ours(f"orch task add --run r --task t{n} --title 'Task {n}' --dispatch", "task add")
            thread = ours("inbox claim --agent w", "claim")["thread"]["thread_id"]
            ours(f"inbox done --agent w --thread {thread} --summary ok", "done")
            ours("orch status --run r", "status")
        for label, arguments in zip(PAIRS, (f"'Task {n}'", "", f"'Task {n}'", ""), strict=True):
            peer.run(f"agent-sync {PAIRS[label]} {arguments}", label)
        peer.run("hcom send --from bench -- hello", "hcom")

    def peaks(ours):
        thread = ours("orch task add --run r --task m --dispatch")["task"]["thread_id"]
        lines = (
            "orch task add --run r --task n",
            "inbox claim --agent w",
            f"inbox done --agent w --thread {thread} --summary ok",
            "orch status",
        )
        return [ours.peak_mb(f"{line} --json") for line in lines]

    rows = [
        (
            f"`{ours}`",
            asset.ms(ours),
            pip.ms(ours),
            peer.ms(ours),
            f"{peer.ms(ours) / asset.ms(ours):.2f}x",
            f"{peer.ms(ours) / pip.ms(ours):.2f}x",
            *mb,
        )
        for ours, *mb in zip(PAIRS, peaks(asset), peaks(pip), strict=True)
    ]
    table(("call", "asset ms", "pip ms", "agent-sync ms", "asset ratio", "pip ratio", "asset MB", "pip MB"), rows)
    print(f"\nagent-sync: {peer.peak_mb('agent-sync create-task x'):.1f} MB. `hcom send`: {peer.ms('hcom'):.1f} ms.")
    for n in range(5):
        asset.env["ORCH_CACHE"] = str(scratch / f"cache{n}")
        asset("orch status", "first")
    print(f"A first call, unpacking included: {asset.ms('first'):.0f} ms.")
