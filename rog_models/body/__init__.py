"""The skeleton, its kinematics and the mannequin."""
