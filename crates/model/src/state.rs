//! Values, and the objects that exist at one moment.

use std::sync::Arc;

use crate::model::{ClassId, FieldId, Model, Storage};

/// The label of the step that made it, and which of that step's objects it is. So it outlasts a change to other steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub step: u32,
    pub ordinal: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Null,
    /// The model says nothing of it since a fault.
    Unknown,
    Bool(bool),
    Int(i128),
    /// Also text.
    Bytes(Arc<[u8]>),
    Object(ObjectId),
    /// A set is sorted.
    List(Arc<[Value]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub id: ObjectId,
    pub class: ClassId,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The oldest first.
    pub objects: Vec<Arc<Object>>,
    pub variables: Vec<Value>,
}

impl Value {
    pub fn int(&self) -> i128 {
        if let Self::Int(number) = self { *number } else { 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn list(&self) -> &[Self] {
        if let Self::List(all) = self { all } else { &[] }
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let Self::Object(id) = self { Some(*id) } else { None }
    }

    /// An integer, or a length.
    pub fn size(&self) -> i128 {
        self.int() + (self.bytes().len() + self.list().len()) as i128
    }

    pub(crate) fn refers_to(&self, id: ObjectId) -> bool {
        self.object() == Some(id) || self.list().iter().any(|it| it.refers_to(id))
    }

    fn without(&self, id: ObjectId) -> Self {
        match self {
            Self::List(all) => {
                Self::List(all.iter().filter(|it| it.object() != Some(id)).map(|it| it.without(id)).collect())
            }
            _ if self.object() == Some(id) => Self::Null,
            _ => self.clone(),
        }
    }
}

impl State {
    pub fn object(&self, id: ObjectId) -> Option<&Arc<Object>> {
        self.objects.iter().find(|object| object.id == id)
    }

    pub(crate) fn object_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        self.objects.iter_mut().find(|object| object.id == id).map(Arc::make_mut)
    }

    pub fn extent<'s>(&'s self, model: &'s Model, class: ClassId) -> impl Iterator<Item = &'s Arc<Object>> {
        self.objects.iter().filter(move |object| model.is_a(object.class, class))
    }

    /// Optional references to it become null, collections lose it, and an object that needs it goes too.
    pub(crate) fn delete(&mut self, model: &Model, id: ObjectId) {
        self.objects.retain(|object| object.id != id);
        self.variables.iter_mut().filter(|value| value.refers_to(id)).for_each(|value| *value = value.without(id));
        let mut dependants = Vec::new();
        for object in self.objects.iter_mut().filter(|object| object.values.iter().any(|it| it.refers_to(id))) {
            let object = Arc::make_mut(object);
            for (value, &field) in object.values.iter_mut().zip(&model.classes[object.class].stored) {
                *value = value.without(id);
                if *value == Value::Null && !model.fields[field].domain.is_optional {
                    dependants.push(object.id);
                }
            }
        }
        dependants.into_iter().for_each(|dependant| self.delete(model, dependant));
    }

    /// Keeps these fields. An object that has none of them is forgotten.
    pub(crate) fn forget_all_but(&mut self, model: &Model, known: &[FieldId]) {
        let is_lost = |object: &&Arc<Object>| !model.classes[object.class].stored.iter().any(|it| known.contains(it));
        for id in Vec::from_iter(self.objects.iter().filter(is_lost).map(|object| object.id)) {
            self.delete(model, id);
        }
        for object in &mut self.objects {
            for (slot, field) in model.classes[object.class].stored.iter().enumerate() {
                if !known.contains(field) {
                    Arc::make_mut(object).values[slot] = Value::Unknown;
                }
            }
        }
    }
}

impl Object {
    /// `None` unless it stores that field.
    pub(crate) fn get(&self, model: &Model, field: FieldId) -> Option<&Value> {
        match model.fields[field].storage {
            Storage::Slot(slot) if model.classes[self.class].stored.get(slot) == Some(&field) => {
                Some(&self.values[slot])
            }
            _ => None,
        }
    }
}
