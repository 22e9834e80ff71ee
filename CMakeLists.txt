cmake_minimum_required(VERSION 3.21)
project(rog_ros)

option(ROG_FOR_PIP "setup.py is running this build, and installs the Python packages itself" OFF)

include(cmake/interfaces.cmake)
rog_generate_interfaces(action_msgs builtin_interfaces geometry_msgs nav_msgs std_msgs trajectory_msgs)

if(ROG_FOR_PIP)
  set(python [["$(dirname "$0")/../../bin/python3"]])
else()
  set(python python3)
  # Not ament_python_install_package: the generated messages have already taken the name rog_ros.
  install(DIRECTORY rog_ros rog_models rog_tools training DESTINATION "${PYTHON_INSTALL_DIR}"
    PATTERN __pycache__ EXCLUDE
    REGEX "rog_ros/(definitions|__init__\\.py)$" EXCLUDE)
  install(DIRECTORY msg/ DESTINATION "${PYTHON_INSTALL_DIR}/rog_ros/definitions")
endif()

function(rog_executable name module folder)
  configure_file(cmake/executable.in "executables/${name}" @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION "${folder}")
endfunction()

foreach(name generator player publish_mesh)
  rog_executable(${name} rog_ros.${name} lib/rog_ros)
endforeach()
if(NOT ROG_FOR_PIP)
  rog_executable(rog rog_tools.cli bin)
endif()

install(DIRECTORY launch config DESTINATION share/rog_ros PATTERN __pycache__ EXCLUDE)
ament_package()
