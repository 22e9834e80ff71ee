# Nav2 (Jazzy): the person and their object in both costmaps. Merge this into your own Nav2 parameters, and add
# "people_layer" to each costmap's `plugins`, before the inflation layer. docs/planners.md explains the values.
local_costmap:
  local_costmap:
    ros__parameters:
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        combination_method: 1
        max_obstacle_height: 2.0
        observation_sources: person trail
        person:
          topic: /rog/predicted_cloud
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: true
          clearing: false
          min_obstacle_height: 0.0
          max_obstacle_height: 2.0
          obstacle_max_range: 20.0
        trail:
          topic: /rog/clearing_cloud
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 1.0
          raytrace_max_range: 30.0

global_costmap:
  global_costmap:
    ros__parameters:
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        combination_method: 2
        max_obstacle_height: 2.0
        observation_sources: person trail
        person:
          topic: /rog/cloud
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: true
          clearing: false
          min_obstacle_height: 0.0
          max_obstacle_height: 2.0
          obstacle_max_range: 20.0
        trail:
          topic: /rog/clearing_cloud
          data_type: "PointCloud2"
          sensor_frame: base_link
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 1.0
          raytrace_max_range: 30.0
