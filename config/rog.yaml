# Every parameter at its default. `ros2 param describe` explains each.
/**/rog_generator:
  ros__parameters:
    autostart: true
    weights: ""
    world: ""
    use_map: true
    device: auto
    sampler: fast
    relation_backend: torch
    world_frame: map
    queue_size: 8
    result_timeout: 10
    transform_tolerance: 0.2
    repeat_window: 3.0
    seed: -1
    height: 1.75
    use_goal_yaw: true
    part: ""
    continue_commands: true
    interrupt_commands: false
    people: ""
    keep_clear: false
    personal_space: 0.2
    reaction_time: 1.0

/**/rog_player:
  ros__parameters:
    autostart: true
    # body_id: rog  # In a namespace, the default is that namespace.
    rate: 30.0
    speed: 1.0
    loop: false
    paused: false
    cloud_rate: 10.0
    horizon: 3.0
