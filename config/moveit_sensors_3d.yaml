# MoveIt 2 (Jazzy): the person and their object in the planning scene's octomap. Use this as the sensors_3d.yaml of
# your MoveIt configuration. docs/planners.md explains the values.
octomap_resolution: 0.05
sensors:
  - person
person:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /rog/cloud  # Or /rog/predicted_cloud, for a plan that stays clear of the next seconds too.
  max_range: 20.0
  point_subsample: 1
  padding_offset: 0.02
  padding_scale: 1.0
  max_update_rate: 10.0
  filtered_cloud_topic: ""
