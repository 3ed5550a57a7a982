import asyncio

import pytest

from paraguard.calls.layer import CallLayer
from paraguard.calls.ledger import OverBudget, Price
from paraguard.calls.model import Model
from paraguard.errors import AnswerLost, RateLimited, Transient
from paraguard.interfaces import Reply
from simulated import Simulated, in_virtual_time, say

PRICE = Price(input=0, output=1000)  # a call of 10 tokens costs a cent at most


class Billing(Simulated):
    def __init__(self, reply):
        super().__init__()
        self.reply = reply

    async def complete(self, requests):
        await super().complete(requests)
        return [self.reply(self)]


def spend(servers, budget_usd, calls=300, price=PRICE):
    async def work():
        async with CallLayer(budget_usd=budget_usd) as layer:
            models = [
                Model(layer.service(s, {"n": n}), f"role {n}", price, reasoning="none")
                for n, s in enumerate(servers)
            ]
            asked = [say(model, number, max_tokens=10) for number in range(calls) for model in models]
            return layer.ledger, await asyncio.gather(*asked, return_exceptions=True)

    return in_virtual_time(work())


@pytest.mark.parametrize("tokens", [10, 5])
def test_the_budget_is_nearly_all_used_and_never_passed(tokens):
    servers = [Billing(lambda _: Reply("a", "end", 1, tokens)) for _ in range(2)]
    ledger, outcomes = spend(servers, 1.005)
    billed = sum(server.tries.total() for server in servers) * tokens / 1000
    assert 0.995 <= billed <= 1.005
    assert ledger.spent_usd == pytest.approx(billed)
    assert {type(outcome) for outcome in outcomes} == {Reply, OverBudget}


@pytest.mark.parametrize(
    "billed",
    [Reply("a", "end", 2000, 5), Reply("a", "end", 5, 2000), Reply("a", "end", 5, 5, hidden_tokens=1995)],
)
def test_tokens_that_no_request_shows_are_learnt_from_the_first_bill(billed):
    server = Billing(lambda _: billed)
    ledger, _ = spend([server], 0.05, price=Price(input=2.5, output=2.5))
    assert 0.04 < ledger.spent_usd <= 0.05
    assert ledger.spent_usd == pytest.approx(server.tries.total() * 2005 * 2.5e-6)


def lose(server):
    raise AnswerLost("broken JSON")


@pytest.mark.parametrize(
    "reply",
    [lambda _: Reply("a"), lambda _: Reply("a", "end", 0, 0), lose],
    ids=["no usage", "usage of 0", "lost answer"],
)
def test_a_call_of_unknown_cost_counts_as_its_worst(reply):
    server = Billing(reply)
    _, outcomes = spend([server], 0.205)
    assert server.tries.total() == 20
    assert "reported no cost" in str(outcomes[-1])


@pytest.mark.parametrize("error", [RateLimited, Transient])
def test_a_request_that_is_turned_away_costs_nothing(error):
    def reply(server):
        if server.tries.total() % 3 == 0:
            raise error("no")
        return Reply("a", "end", 1, 10)

    _, outcomes = spend([Billing(reply)], 0.305, calls=30)
    assert {type(outcome) for outcome in outcomes} == {Reply}


def test_a_negative_price_is_refused():
    with pytest.raises(ValueError, match="0 or more"):
        Price(input=-1)
