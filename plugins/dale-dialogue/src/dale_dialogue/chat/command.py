"""The `dale chat` command."""

from typer import BadParameter, Exit

from dale.cli import Files, KeepFormulas, MaxBytes, MaxRows, Model, Private, Yes


def chat(
    files: Files = None,
    model: Model = None,
    private: Private = False,
    yes: Yes = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Ask questions of files in a conversation."""
    import dale.agent
    from dale.cli import approver, open_registry, say, show_step, starting_up

    chosen = dale.agent.pick_model(model)
    if not files:
        raise BadParameter("Give the files to talk about: dale chat sales.csv")
    registry = open_registry(files, max_rows=max_rows, max_bytes=max_bytes, private=private)
    log = dale.ActionLog(listeners=[show_step])
    dale.agent.load_inputs(registry, log)

    with starting_up():
        from dale_dialogue.agent import AgentProcessor
        from dale_dialogue.chat.conversation import Conversation
        from dale_dialogue.chat.prompt import is_interactive, read_lines

        agent = AgentProcessor(registry, log, model=chosen, approve=approver(yes), blocking=True)
    if is_interactive():
        privately = ", which sees no cell value" * registry.privacy_mode
        say(f"Talking to {chosen}{privately}. /help lists the commands; Ctrl-C stops a turn; Ctrl-D leaves.")
    if not Conversation(agent, keep_formulas).run(read_lines(registry), is_interactive()):
        raise Exit(1)
