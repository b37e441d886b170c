"""The walkthrough's code and commands run as written, on generated stays."""

import re
import shlex
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from rarekin.cli import main

PAGE = Path(__file__).parent.parent / "docs/walkthrough.md"
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COUNTS = """lead_time stays_in_weekend_nights stays_in_week_nights adults is_repeated_guest
    previous_cancellations previous_bookings_not_canceled booking_changes days_in_waiting_list
    required_car_parking_spaces total_of_special_requests"""
TEXTS = """hotel meal country market_segment distribution_channel reserved_room_type
    assigned_room_type deposit_type customer_type"""


def generated_stays(n=1500):
    rng = np.random.default_rng(0)
    stays = pd.DataFrame({name: rng.poisson(2, n) for name in COUNTS.split()})
    for name in TEXTS.split():
        stays[name] = rng.choice(["A", "B", "C"], n)
    for name in ("agent", "company"):
        stays[name] = rng.choice([9, 40, 240, np.nan], n)
    stays["adr"] = rng.gamma(5, 20, n).round(2)
    stays["arrival_date"] = rng.choice(pd.date_range("2015-07-01", "2017-08-31"), n)
    return stays.assign(children=(stays["adr"] + rng.normal(0, 15, n) > 170).astype(int))


def follow_page():
    """Run each block in the working folder, and return the names that the code defined."""
    mpl.use("agg")
    names = {}
    for language, block in BLOCK.findall(PAGE.read_text("utf-8")):
        if language == "python":
            exec(compile(block, str(PAGE), "exec"), names)
        else:
            (command,) = re.findall(r"^\$ rarekin (.*)", block.replace("\\\n", ""), re.MULTILINE)
            assert main(shlex.split(command)) == 0
    return names


def test_the_walkthrough_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generated_stays().to_csv("stays.csv", index=False)
    names = follow_page()
    assert "<html" in Path("report.html").read_text("utf-8")
    alerts = pd.read_csv("alerts.csv")
    row = alerts["probability_1"].argmax()
    assert names["answer"](names["new"].iloc[row].to_dict()) == {
        "children": True,
        "chance": pytest.approx(alerts["probability_1"][row]),
        "reasons": ["adr", alerts["reason_2"][row]],
    }
