from dataclasses import dataclass, field


@dataclass
class Case:
    """A pipeline, what goes in, and all that must come out."""

    name: str
    pipeline: str
    packets: list
    outputs: list
    printed: list = field(default_factory=list)
    handlers: dict = field(default_factory=dict)
    before: tuple = ()
    after: tuple = ()
    pulls: bool = False  # The path to out0 also works as a pull path.
    not_on_click: str = ""  # Why neither Click nor FastClick can be compared.
    not_on_fastclick: str = ""

    def run(self, runner, delivery="single"):
        return runner.feed(
            self.pipeline,
            self.packets,
            delivery=delivery,
            before=self.before,
            after=self.after,
            read=list(self.handlers),
        )
