"""The public API."""

from dale_dialogue.agent import AgentProcessor, Clarification, Failure, Request, Result
from dale_dialogue.composite import Composite, MaxHopsExceededError
from dale_dialogue.messages import EgressMessage, IngressMessage, Message
from dale_dialogue.observers import BaseObserver, MessageError, MessageProcessed, MessageReceived
from dale_dialogue.processor import Processor
from dale_dialogue.tasks import RunInterruptedError, TaskManager
from dale_dialogue.topology import Topology

__all__ = [
    "AgentProcessor",
    "BaseObserver",
    "Clarification",
    "Composite",
    "EgressMessage",
    "Failure",
    "IngressMessage",
    "MaxHopsExceededError",
    "Message",
    "MessageError",
    "MessageProcessed",
    "MessageReceived",
    "Processor",
    "Request",
    "Result",
    "RunInterruptedError",
    "TaskManager",
    "Topology",
]
