"""The `dale chat` command."""

from typer import BadParameter, Exit

from dale.cli import (
    FailedRows,
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Model,
    Outs,
    Private,
    ReportFile,
    Yes,
)


def chat(
    files: Files = None,
    out: Outs = None,
    model: Model = None,
    private: Private = False,
    yes: Yes = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    report: ReportFile = None,
    failed_rows: FailedRows = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Ask questions of files in a conversation."""
    import dale.agent
    from dale.cli import approver, open_registry, review_names, say, show_step, side_files, starting_up

    chosen = dale.agent.pick_model(model)
    if not files:
        raise BadParameter("Give the files to talk about: dale chat sales.csv")
    registry = open_registry(
        files, out, max_rows=max_rows, max_bytes=max_bytes, private=private, keep_formulas=keep_formulas
    )
    records = side_files(registry, {"log": log_file, "report": report, "failed rows": failed_rows})

    with starting_up():
        from dale_dialogue.agent import AgentProcessor
        from dale_dialogue.chat.conversation import Conversation
        from dale_dialogue.chat.prompt import is_interactive, read_lines

        log = dale.ActionLog(listeners=[show_step])
        agent = AgentProcessor(registry, log, model=chosen, approve=approver(yes), blocking=True)
    agent.session.review_names = review_names
    conversation = Conversation(agent, keep_formulas, records)
    conversation.desk.load(registry.files.inputs)
    if is_interactive():
        privately = ", which sees no cell value" * registry.privacy_mode
        say(f"Talking to {chosen}{privately}. /help lists the commands; Ctrl-C stops a turn; Ctrl-D leaves.")
    if not conversation.run(read_lines(registry), is_interactive()):
        raise Exit(4 if isinstance(conversation.error, dale.CheckFailedError) else 1)
