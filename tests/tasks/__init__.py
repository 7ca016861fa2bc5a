"""Everyday data tasks, each with a generator of files, a plan, and a reference that does not use DALE."""

from tasks import accounting, cards, measuring, security, selling, tables

TASKS = {
    task.name: task
    for theme in (measuring, tables, selling, cards, accounting, security)
    for task in theme.TASKS
}
RECIPES = [
    "top_five_countries",
    "late_orders",
    "apply_updates",
    "fare_outliers",
    "missing_days",
    "visit_lengths",
    "bank_reconciliation",
    "currency_conversion",
    "receivables_ageing",
    "fifo_profit",
    "failed_ssh_logins",
    "logins_without_mfa",
]
