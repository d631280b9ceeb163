# Every parameter, at its default. Copy what you change into a file of your own and pass it as
# params_file:=FILE. Parameters are read once, at start.
/**:
  ros__parameters:
    # --- detector_node and classifier_node ---
    # A model file, or a shipped model's name; empty for the default. Both nodes must name the same.
    model: ""
    # auto, tensorrt or onnxruntime. auto takes TensorRT where it is installed.
    engine: auto

    # --- detector_node ---
    # Candidates below this score are dropped. Lower finds more objects and more false ones.
    min_score: 0.3
    # Pixels that a frame's longer side is scaled to, by at most 2x; 0 for the model's own (1216).
    # Larger finds smaller objects; the time grows with its square.
    long_side: 0
    # Passes each way over a large frame, each with an input of that size. 2 suits 4K, at four
    # times the time.
    tiles: 1

    # --- postprocess_node ---
    # The measure by which two boxes of one class are the same object: mmpw or iou.
    nms: mmpw
    # The weaker box is dropped above the threshold of the measure in use. For large boxes an
    # MMPW of 0.2 is about an IoU of 0.5; higher values leave duplicates on them.
    mmpw_threshold: 0.2
    iou_threshold: 0.5
    # Share of the Wasserstein term in MMPW; IoU and the corner term take the rest.
    mmpw_weight: 0.55

    # --- classifier_node ---
    # What counts as known: a file from `uav-detector gallery build`; empty for the shipped one.
    gallery: ""
