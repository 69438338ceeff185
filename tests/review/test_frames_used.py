from tests.review.sessions import do, session_of, take_out
from tests.support.running import SAX, Result, run


def test_training_leaves_out_a_rejected_pair_with_a_corrected_half_and_lists_its_frames(result, tmp_path):
    with session_of(result.folder) as session:
        for half in ("p_ED", "p_ES"):
            do(session, half, "judge", verdict="rejected")
        take_out(session, "p_ED")
        take_out(session, "cine", frames=[2, 7])
        take_out(session, "lone")
    quick = {"epochs": 1, "crop_size": 32, "spacing_mm": 4.0}
    assert run(SAX, "train", "finetune", dataset_dir=result.folder, output_dir=tmp_path / "run", **quick) is None
    used = {row["case"]: (row["split"], row["frames"]) for row in Result(tmp_path / "run").table("frames.csv")}
    assert used == {"cine": ("training", "2 7"), "lone": ("validation", "0")}
