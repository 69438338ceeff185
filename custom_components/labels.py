"""The label values of every mask that the bundles write."""

BACKGROUND, RV, MYO, LV = 0, 1, 2, 3
STRUCTURES = {"lv": LV, "myo": MYO, "rv": RV}
NAMES = {RV: "Right ventricle", MYO: "Myocardium", LV: "Left ventricle"}
COLOURS = {RV: (60, 150, 255), MYO: (70, 220, 90), LV: (255, 70, 70)}
