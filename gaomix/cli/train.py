"""``gaomix train``."""

from argparse import Namespace

from gaomix.files.training import train_files


def run_command(args: Namespace) -> int:
    """Train, and print a summary."""
    model, file_count = train_files(
        args.inputs,
        args.output,
        track=args.track,
        seed=args.seed,
        force=args.force,
        progress=not args.quiet,
    )
    print(f"{args.output}: trained on {model.seconds:.0f} s of speech from {file_count} file(s)")
    return 0
