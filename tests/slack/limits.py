"""What Slack refuses in a message's blocks. The SDK's models know most of it."""

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects(inner)


def fault_in(blocks):
    try:
        for block in Block.parse_all(blocks):
            block.to_dict()
    except SlackObjectFormationError:
        return "invalid_blocks"
    ids = [each[key] for each in objects(blocks) for key in ("block_id", "action_id") if key in each]
    actions = [element for block in blocks if block["type"] == "actions" for element in block["elements"]]
    labels = [each["text"]["text"] for each in objects(blocks) if "value" in each]
    texts = [each["text"] for each in objects(blocks) if isinstance(each.get("text"), str)]
    if (
        len(blocks) > 50
        or len(set(ids)) < len(ids)
        or any(element["type"].startswith("multi_") for element in actions)
        or any(_units(label) > 75 for label in labels)
        or any(not 0 < _units(text) <= 3000 for text in texts)
    ):
        return "invalid_blocks"
    return "msg_blocks_too_long" if sum(map(_units, texts)) > 12_000 else None


def _units(text):
    return len(text.encode("utf-16-le")) // 2
