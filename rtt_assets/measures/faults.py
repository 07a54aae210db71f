"""What a route noted on its way: flagged legs, and chains that repeat themselves."""

from rtt_assets.measures.measure import Share

FLAGGED = Share(
    name="flagged",
    title="Flagged",
    limit="flagged",
    said="reports have a flagged translation",
    holds=lambda pairs: (pairs.candidates["flags"].list.len() > 0).to_numpy(),
)
UNTRANSLATED = Share(
    name="untranslated",
    title="Untranslated",
    said="reports were copied and not translated",
    holds=lambda pairs: pairs.candidates["flags"].list.contains("untranslated").to_numpy(),
)
HELD = Share(
    name="held",
    title="Held",
    said="reports would be held by `rtt translate`",
    holds=lambda pairs: pairs.candidates["held"].to_numpy(),
    one_way_only=True,
)
FIXED_POINT = Share(
    name="fixed_point",
    title="At a fixed point",
    said="reports were the same a round before",
    holds=lambda pairs: pairs.candidates["period"].fill_null(0).to_numpy() == 1,
)
CYCLE = Share(
    name="cycle",
    title="In a cycle",
    said="reports came back to an earlier text",
    holds=lambda pairs: pairs.candidates["period"].fill_null(0).to_numpy() > 1,
)
