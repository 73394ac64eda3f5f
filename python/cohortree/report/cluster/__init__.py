"""The figures of trees and profiles, and the reports of `cohortree cluster` and `distances`."""
