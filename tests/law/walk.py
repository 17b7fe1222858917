"""The law's part of `make soak`: it goes on after a breach, and prints each with the case that can be pinned."""

import traceback

import hypothesis
from hypothesis import Phase, given, settings

from .oracle import Breach
from .trial import Court

BATCH = 200  # cases from one seed, so that a breach is soon reached again


def walk_the_law(folder, seed, jobs):
    court, breaches = Court(folder), []

    def hold(case):
        try:
            if court.seen["jobs"] < jobs and court.is_news(case):
                court.hold(case)
        except Breach as breach:
            breaches.append(breach)
            print("".join(traceback.format_exception_only(breach)), flush=True)

    while court.seen["jobs"] < jobs:
        batch = settings(settings.get_profile("seeded"), max_examples=BATCH, phases=[Phase.generate])
        hypothesis.seed(seed)(batch(given(court.cases())(lambda case: hold(case))))()
        print(f"Seed {seed}: {court.seen['jobs']} jobs so far, {len(breaches)} in breach of the law", flush=True)
        seed += 1
    print(", ".join(f"{count} {what}" for what, count in sorted(court.seen.items())))
    return not breaches
