"""usage: races.py FOLDER. Prints ThreadSanitizer's reports there, and fails if there is one.

The system's gRPC is not instrumented, so its own locks are not seen, and whatever it hands from one
thread to another looks like a race. A suppression would also match the stack that started a thread,
and so hide every race between two handlers. Here only the stacks of the two accesses count.
"""

import re
import sys
from pathlib import Path

ACCESS = re.compile(r" *(Previous )?(atomic )?(read|write) of size", re.IGNORECASE)
GRPC_FRAME = re.compile(r"#\d+ .*(libgrpc|libgpr|/include/grpc)")


def is_inside_grpc(report: str) -> bool:
    stacks = report.split("\n", 1)[1].split("\n\n")
    return any(ACCESS.match(stack) and GRPC_FRAME.search(stack) for stack in stacks)


def main() -> int:
    text = "".join(path.read_text(errors="replace") for path in Path(sys.argv[1]).iterdir())
    reports = [part.strip() + "\n" for part in text.split("=" * 18) if part.strip()]
    ours = [report for report in reports if not is_inside_grpc(report)]
    print(*ours, sep="\n")
    print(f"ThreadSanitizer: {len(ours)} reports, and {len(reports) - len(ours)} inside gRPC")
    return 1 if ours else 0


if __name__ == "__main__":
    sys.exit(main())
