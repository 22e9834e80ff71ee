cmake_minimum_required(VERSION 3.21)
project(rog_ros)

option(ROG_FOR_PIP "setup.py is running this build, and installs the Python packages itself" OFF)

include(cmake/interfaces.cmake)
rog_generate_interfaces(action_msgs builtin_interfaces geometry_msgs nav_msgs std_msgs trajectory_msgs)

# Python's and Numba's caches. With --symlink-install, a pattern matches only files.
set(without_caches PATTERN __pycache__ EXCLUDE PATTERN *.pyc EXCLUDE PATTERN *.nbc EXCLUDE PATTERN *.nbi EXCLUDE)

if(ROG_FOR_PIP)
  set(python [["$(dirname "$0")/../../bin/python3"]])
else()
  set(python python3)
  # Not ament_python_install_package: the generated messages have already taken the name rog_ros.
  # Its __init__.py is theirs too. Files are left out without REGEX, which makes --symlink-install copy.
  file(GLOB modules CONFIGURE_DEPENDS rog_ros/*.py)
  list(REMOVE_ITEM modules "${PROJECT_SOURCE_DIR}/rog_ros/__init__.py")
  install(FILES ${modules} DESTINATION "${PYTHON_INSTALL_DIR}/rog_ros")
  install(DIRECTORY rog_ros/mapping rog_ros/serving DESTINATION "${PYTHON_INSTALL_DIR}/rog_ros" ${without_caches})
  install(DIRECTORY rog_models rog_tools training DESTINATION "${PYTHON_INSTALL_DIR}" ${without_caches})
  install(DIRECTORY msg/ DESTINATION "${PYTHON_INSTALL_DIR}/rog_ros/definitions")
endif()

function(rog_executable name module folder)
  # --symlink-install links to this file, so it must be executable itself.
  configure_file(cmake/executable.in "executables/${name}" @ONLY
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION "${folder}")
endfunction()

# A Ctrl-C while Python itself starts would print a traceback. Where `env` can, it waits for rog_ros/exits.py.
set(prefix [[$(env --block-signal=INT echo env --block-signal=INT 2>/dev/null)]])
foreach(name generator player publish_mesh robot)
  rog_executable(${name} rog_ros.${name} lib/rog_ros)
endforeach()
if(NOT ROG_FOR_PIP)
  set(prefix "")
  rog_executable(rog rog_tools.cli bin)
endif()

install(DIRECTORY launch config DESTINATION share/rog_ros ${without_caches})
ament_package()
